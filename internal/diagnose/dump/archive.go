package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const (
	tarHeaderBytes = 512
	tarMagicOffset = 257
)

func isTar(head []byte) bool {
	return len(head) == tarHeaderBytes && bytes.HasPrefix(head[tarMagicOffset:], []byte("ustar"))
}

func isZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// readArchive reads an archive as a folder, to which addFiles gives each file. Nothing is written to disk, so a file's
// name cannot lead anywhere.
func (r *reader) readArchive(name string, addFiles func(*folder) error) error {
	if r.depth == maxArchiveDepth {
		return lossError{errArchiveDepth}
	}
	r.depth++
	defer func() { r.depth-- }()

	f := &folder{reader: r, name: name}
	if err := addFiles(f); err != nil {
		return lossError{err}
	}
	return f.finish()
}

func (r *reader) readTar(name string, content io.Reader) error {
	stream := &unpacked{content, &r.unpackedBytes}
	archive := tar.NewReader(stream)

	return r.readArchive(name, func(f *folder) error {
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last.
				return damagedArchive(err)
			}
			if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
				return damagedArchive(err)
			}

			// A file that is passed over must be unpacked all the same.
			if header.Size > maxBytes-r.unpackedBytes {
				return errTooLarge
			}
			if !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeXGlobalHeader {
				continue
			}
			if err := f.add(header.Name, header.Size, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }); err != nil {
				return err
			}
		}
	})
}

// readZip is given both the file and its content, which it has begun to read.
func (r *reader) readZip(name string, file, content io.Reader) error {
	return r.readArchive(name, func(f *folder) error {
		archive, err := r.openZip(file, content)
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
			return damagedArchive(err)
		}

		for _, member := range archive.File {
			if !member.Mode().IsRegular() {
				continue
			}

			// Some tools on Windows write its own separator.
			memberName := strings.ReplaceAll(member.Name, `\`, "/")
			if err := f.add(memberName, member.FileInfo().Size(), member.Open); err != nil {
				return err
			}
		}
		return nil
	})
}

// openZip needs the index at the archive's end, so it reads one that is not a plain file into memory.
func (r *reader) openZip(file, content io.Reader) (*zip.Reader, error) {
	if onDisk, ok := file.(*os.File); ok {
		if info, err := onDisk.Stat(); err == nil && info.Mode().IsRegular() {
			return zip.NewReader(onDisk, info.Size())
		}
	}

	data, err := io.ReadAll(io.LimitReader(&unpacked{content, &r.unpackedBytes}, maxZipInMemory+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxZipInMemory {
		return nil, errZipInMemory
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

// unpacked counts what comes out of an archive against the limit on size.
type unpacked struct {
	io.Reader
	total *int64
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if *u.total += int64(n); *u.total > maxBytes {
		return n, errTooLarge
	}
	return n, err
}

// damagedArchive explains an error, which may be nil, unless it explains itself.
func damagedArchive(err error) error {
	if err == nil || isPastLimit(err) || errors.Is(err, errZipInMemory) || errors.Is(err, errGzip) {
		return err
	}
	return fmt.Errorf("the archive is damaged or cut short (%w): copy it again", err)
}
