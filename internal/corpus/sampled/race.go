//go:build race

package sampled

const stride = 5
