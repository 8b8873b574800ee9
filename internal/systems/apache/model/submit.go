package model

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// createAttempts is upstream's api.secondaryResourceCreateMaxAttempts.
const createAttempts = 3

// submit writes the driver and its resources. It can be repeated, so a restart of the operator completes a
// submission that was cut short.
func (o *operator) submit(ctx context.Context, app *application) error {
	driver, err := driverPod(app)
	if err != nil {
		return err
	}

	if err := o.getOrCreate(ctx, networkPolicy(app)); err != nil {
		return err
	}
	if err := o.getOrCreate(ctx, driver); err != nil {
		return err
	}
	if err := o.handOverNetworkPolicy(ctx, app, driver); err != nil {
		return err
	}
	if err := o.getOrCreate(ctx, driverService(app, driver)); err != nil {
		return err
	}

	configMap, err := driverConfigMap(app, driver)
	if err != nil {
		return err
	}
	return o.getOrCreate(ctx, configMap)
}

// handOverNetworkPolicy makes the driver the owner of the policy that was created before it.
func (o *operator) handOverNetworkPolicy(ctx context.Context, app *application, driver *corev1.Pod) error {
	policy := networkPolicy(app)
	policy.ObjectMeta = ownedBy(driver, policy.Name)

	manifest, err := json.Marshal(policy)
	if err != nil {
		return err
	}
	apply := client.RawPatch(types.ApplyPatchType, manifest)
	return o.client.Patch(ctx, policy, apply, client.FieldOwner("fabric8"), client.ForceOwnership)
}

// getOrCreate leaves the API server's copy in object.
func (o *operator) getOrCreate(ctx context.Context, object client.Object) error {
	exists := func() bool { return o.live.Get(ctx, client.ObjectKeyFromObject(object), object) == nil }
	if exists() {
		return nil
	}

	var err error
	for range createAttempts {
		err = o.client.Create(ctx, object)
		if !retriable(err) {
			return err
		}
		if exists() {
			return nil
		}
	}
	return err
}

// retriable goes by the status code. As in 0.8.0, a request that got no answer at all is not tried again, although
// it may have been applied.
func retriable(err error) bool {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return false
	}

	switch refusal.Status().Code {
	case http.StatusConflict, http.StatusRequestTimeout, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return false
	}
}
