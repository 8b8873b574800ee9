package apiproxy

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sparkgap/sparkgap/verify/history"
)

// retryAfterSeconds is the least that an overloaded API server asks a client to wait.
const retryAfterSeconds = 1

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

// injectedStatus is what the API server says when it refuses such a request with the fault's code. Only the end of
// the message, which names the fault, tells the two apart.
func injectedStatus(f Fault, r history.Request) metav1.Status {
	return signed(refusal(f.Code, r), f)
}

// expiredStatus is the object of the ERROR event with which the API server ends a watch that has fallen behind.
func expiredStatus(f Fault) metav1.Status {
	return signed(apierrors.NewResourceExpired("too old resource version"), f)
}

func signed(err *apierrors.StatusError, f Fault) metav1.Status {
	status := err.Status()
	status.TypeMeta = statusType
	status.Message += " (sparkgap fault " + f.Name + ")"
	return status
}

// refusal builds the error with the constructor that the API server itself uses for the code.
func refusal(code int, r history.Request) *apierrors.StatusError {
	resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}

	switch code {
	case http.StatusBadRequest:
		return apierrors.NewBadRequest("the request cannot be handled")
	case http.StatusUnauthorized:
		return apierrors.NewUnauthorized("Unauthorized")
	case http.StatusForbidden:
		return apierrors.NewForbidden(resource, r.Name, errors.New("the request is denied"))
	case http.StatusNotFound:
		return notFound(resource, r)
	case http.StatusMethodNotAllowed:
		return apierrors.NewMethodNotSupported(resource, r.Verb)
	case http.StatusConflict:
		return conflict(resource, r)
	case http.StatusGone:
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	case http.StatusRequestEntityTooLarge:
		return apierrors.NewRequestEntityTooLargeError("limit is 3145728")
	case http.StatusUnprocessableEntity:
		cause := field.Forbidden(field.NewPath("metadata"), "the object is not accepted")
		return apierrors.NewInvalid(kindOf(resource), r.Name, field.ErrorList{cause})
	case http.StatusTooManyRequests:
		return apierrors.NewTooManyRequests("Too many requests, please try again later.", retryAfterSeconds)
	case http.StatusInternalServerError:
		return apierrors.NewInternalError(errors.New("the request failed"))
	case http.StatusServiceUnavailable:
		return apierrors.NewServiceUnavailable("the server is currently unable to handle the request")
	case http.StatusGatewayTimeout:
		return apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0)
	default:
		return &apierrors.StatusError{ErrStatus: ownStatus(code, http.StatusText(code))}
	}
}

// notFound names what is missing: the object, the namespace of a new object, or the whole resource.
func notFound(resource schema.GroupResource, r history.Request) *apierrors.StatusError {
	switch {
	case createsObject(r) && r.Namespace != "":
		return apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, r.Namespace)
	case createsObject(r), r.Name == "", r.Verb == "list", r.Verb == "watch":
		return apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	default:
		return apierrors.NewNotFound(resource, r.Name)
	}
}

// conflict never says AlreadyExists, since the object does not, and a subject may rightly believe the API server. A
// creation that is not applied conflicts when it loses the race to update its namespace's quota.
func conflict(resource schema.GroupResource, r history.Request) *apierrors.StatusError {
	modified := errors.New("the object has been modified; please apply your changes to the latest version and try again")
	if createsObject(r) {
		return apierrors.NewConflict(schema.GroupResource{Resource: "resourcequotas"}, "quota", modified)
	}
	return apierrors.NewConflict(resource, r.Name, modified)
}

func createsObject(r history.Request) bool { return r.Verb == "create" && r.Subresource == "" }

// kindOf returns the kind of a built-in resource. For any other, the plural stands in for the kind.
func kindOf(resource schema.GroupResource) schema.GroupKind {
	for kind := range scheme.Scheme.AllKnownTypes() {
		if plural, _ := meta.UnsafeGuessKindToResource(kind); plural.GroupResource() == resource {
			return kind.GroupKind()
		}
	}
	return schema.GroupKind{Group: resource.Group, Kind: resource.Resource}
}

// ownStatus is a failure with the usual reason for its code, and with no details. The proxy speaks for itself so.
func ownStatus(code int, message string) metav1.Status {
	generic := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false)
	return metav1.Status{
		TypeMeta: statusType,
		Status:   metav1.StatusFailure,
		Code:     int32(code),
		Reason:   generic.Status().Reason,
		Message:  message,
	}
}

// writeStatus replies with a status. Like the API server, it repeats a delay in the header, where clients look for it.
func writeStatus(w http.ResponseWriter, status metav1.Status) {
	if details := status.Details; details != nil && details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(details.RetryAfterSeconds)))
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)

	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // The sender may have gone.
}
