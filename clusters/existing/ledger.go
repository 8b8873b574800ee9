package existing

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/metadata"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// ledger knows which objects the run created, from the API server's replies. Comparing a namespace before and after
// would not do: the user may create things there meanwhile.
type ledger struct {
	client metadata.Interface
	// pathPrefix is the path in the server's address, which a gateway before the API server may need.
	pathPrefix string
	// readyMade is the namespace that also holds the user's objects, if there is one.
	readyMade string
	// writing is held for reading by each write that is under way.
	writing sync.RWMutex

	mu      sync.Mutex
	created map[string][]object // by namespace
}

// object is the target of a request, or with its UID an entry in the ledger.
type object struct {
	resource        schema.GroupVersionResource
	namespace, name string
	uid             types.UID
}

func (o object) String() string { return strings.TrimSpace(o.resource.Resource + " " + o.name) }

func newLedger(client metadata.Interface, pathPrefix, readyMade string) *ledger {
	return &ledger{
		client:     client,
		pathPrefix: strings.TrimSuffix(pathPrefix, "/"),
		readyMade:  readyMade,
		created:    map[string][]object{},
	}
}

var requestInfo = request.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// describe reads a request as the API server does.
func (l *ledger) describe(r *http.Request) (*request.RequestInfo, error) {
	r = r.Clone(r.Context())
	r.URL.Path = strings.TrimPrefix(r.URL.Path, l.pathPrefix)
	return requestInfo.NewRequestInfo(r)
}

func (l *ledger) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) { return l.roundTrip(next, r) })
}

func (l *ledger) roundTrip(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return next.RoundTrip(r)
	}
	info, err := l.describe(r)
	if err != nil {
		return nil, err
	}
	// The API server counts a Namespace as being in itself.
	if info.Namespace == "" || info.Resource == "namespaces" {
		return next.RoundTrip(r)
	}

	target := object{
		resource:  schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource},
		namespace: info.Namespace,
		name:      info.Name,
	}
	if err := l.protect(r, target); err != nil {
		return refuse(r, target, err)
	}

	mayCreate := info.Subresource == "" && r.Method != http.MethodDelete && !r.URL.Query().Has("dryRun")
	if !mayCreate {
		return next.RoundTrip(r)
	}
	return l.write(next, r, target)
}

// write waits for the reply even if the sender is killed meanwhile, since the object may be created all the same.
func (l *ledger) write(next http.RoundTripper, r *http.Request, target object) (*http.Response, error) {
	l.writing.RLock()
	defer l.writing.RUnlock()

	sent, err := drain(r.Body)
	if err != nil {
		return nil, err
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	r = withBody(r.WithContext(ctx), sent)
	r.Header.Del("Accept-Encoding")
	response, err := next.RoundTrip(r)
	if err != nil {
		return nil, err
	}

	body, err := drain(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))

	if meta := kube.MetaOf(body); response.StatusCode == http.StatusCreated && meta.UID != "" {
		target.name, target.uid = meta.Name, meta.UID
		l.record(target)
	}
	return response, nil
}

func (l *ledger) record(created object) {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.created[created.namespace] = append(l.created[created.namespace], created)
}

// protect returns an error for a write that could change an object of the user's.
func (l *ledger) protect(r *http.Request, target object) error {
	isCreate := target.name == "" && r.Method != http.MethodDelete
	if target.namespace != l.readyMade || isCreate {
		return nil
	}
	if target.name == "" {
		return fmt.Errorf("sparkgap deletes no collections in the ready-made namespace %s", target.namespace)
	}

	resource := l.client.Resource(target.resource).Namespace(target.namespace)
	live, err := resource.Get(r.Context(), target.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("sparkgap cannot tell whose object this is: %w", err)
	}
	if l.owns(live) {
		return nil
	}

	// A watcher can act on an object before its creator has the reply.
	l.awaitWrites()
	if l.owns(live) {
		return nil
	}
	return fmt.Errorf("sparkgap changes only what the run created in the ready-made namespace %s", target.namespace)
}

// owns reports whether the run created an object, or one of its owners.
func (l *ledger) owns(live *metav1.PartialObjectMetadata) bool {
	uids := sets.New(live.UID)
	for _, owner := range live.OwnerReferences {
		uids.Insert(owner.UID)
	}

	l.mu.Lock()
	defer l.mu.Unlock()

	return slices.ContainsFunc(l.created[live.Namespace], func(o object) bool { return uids.Has(o.uid) })
}

// awaitWrites waits for the writes that are under way.
func (l *ledger) awaitWrites() {
	l.writing.Lock()
	defer l.writing.Unlock()
}

// take returns what the run has created in a namespace, and forgets it.
func (l *ledger) take(namespace string) []object {
	l.awaitWrites()
	l.mu.Lock()
	defer l.mu.Unlock()

	objects := l.created[namespace]
	delete(l.created, namespace)
	return objects
}

func refuse(r *http.Request, target object, reason error) (*http.Response, error) {
	_, _ = drain(r.Body)

	status := apierrors.NewForbidden(target.resource.GroupResource(), target.name, reason).ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}

	return &http.Response{
		StatusCode:    http.StatusForbidden,
		Request:       r,
		Header:        http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		ContentLength: int64(len(body)),
		Body:          io.NopCloser(bytes.NewReader(body)),
	}, nil
}
