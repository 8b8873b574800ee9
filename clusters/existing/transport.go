package existing

import (
	"bytes"
	"io"
	"net/http"

	"k8s.io/client-go/rest"
)

// retryExpired hides the expiry of an exec plugin's token. client-go renews a token on time only if the plugin says
// when it expires. Otherwise it renews after a 401, and lets that request fail, which an actor would take for a fault.
func retryExpired(config *rest.Config) error {
	if config.ExecProvider == nil {
		return nil
	}

	// Transports for one plugin share its token. This one sees the 401, which a wrapper hides from its own.
	renewing, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return sendAndRenew(r, next, renewing) })
	})
	return nil
}

// sendAndRenew repeats a request that got a 401, which means that nothing was applied.
func sendAndRenew(r *http.Request, next, renewing http.RoundTripper) (*http.Response, error) {
	if r.Header.Get("Upgrade") != "" {
		return next.RoundTrip(r)
	}
	body, err := drain(r.Body)
	if err != nil {
		return nil, err
	}

	response, err := next.RoundTrip(withBody(r, body))
	// The first repeat may still carry the old token, and has it renewed.
	for range 2 {
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			break
		}
		_ = response.Body.Close()

		again := withBody(r, body)
		again.Header.Del("Authorization")
		response, err = renewing.RoundTrip(again)
	}
	return response, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func drain(body io.ReadCloser) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer body.Close()
	return io.ReadAll(body)
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body = http.NoBody
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r
}
