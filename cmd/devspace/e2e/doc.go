// Package e2e tests the built programs from outside, as ChatGPT, a browser and the Owner reach them.
package e2e
