//go:build unit

package testenv

const unitTier = true
