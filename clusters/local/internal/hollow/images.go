package hollow

import (
	"context"
	"fmt"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// sparkUID is the user of Spark's own images.
const sparkUID = 185

// images has every image, except those whose pull is scripted.
type images struct {
	cri.UnimplementedImageServiceServer
	filesystem string
}

func (images) ListImages(context.Context, *cri.ListImagesRequest) (*cri.ListImagesResponse, error) {
	return &cri.ListImagesResponse{}, nil
}

func (images) ImageStatus(_ context.Context, req *cri.ImageStatusRequest) (*cri.ImageStatusResponse, error) {
	spec := req.GetImage()
	if directive(pull, spec.GetAnnotations(), spec.GetImage()) != "" {
		return &cri.ImageStatusResponse{}, nil
	}

	image := &cri.Image{Id: spec.GetImage(), Size: 1, Uid: &cri.Int64Value{Value: sparkUID}}
	return &cri.ImageStatusResponse{Image: image}, nil
}

func (images) PullImage(ctx context.Context, req *cri.PullImageRequest) (*cri.PullImageResponse, error) {
	image := req.GetImage().GetImage()
	pulled := &cri.PullImageResponse{ImageRef: image}

	var finished <-chan time.Time
	switch how := directive(pull, req.GetSandboxConfig().GetAnnotations(), image); how {
	case "":
		return pulled, nil
	case "fail":
		return nil, fmt.Errorf("failed to pull image %q: not found", image)
	case "hold": // finished stays nil, so only the kubelet ends the wait.
	default:
		takes, err := time.ParseDuration(how)
		if err != nil {
			return nil, fmt.Errorf("%s is %q: write fail, hold or a duration", pull, how)
		}
		finished = time.After(takes)
	}

	select {
	case <-finished:
		return pulled, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (i images) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	usage := []*cri.FilesystemUsage{{
		Timestamp:  time.Now().UnixNano(),
		FsId:       &cri.FilesystemIdentifier{Mountpoint: i.filesystem},
		UsedBytes:  &cri.UInt64Value{},
		InodesUsed: &cri.UInt64Value{},
	}}
	return &cri.ImageFsInfoResponse{ImageFilesystems: usage, ContainerFilesystems: usage}, nil
}
