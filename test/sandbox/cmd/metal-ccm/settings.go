package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-openapi/runtime"
	httptransport "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"
	metalclient "github.com/metal-stack/metal-go/api/client"
	"github.com/metal-stack/security"
	"k8s.io/client-go/transport"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// settings are what the environment says of the shoot.
type settings struct {
	project, cluster string
	// defaultNetwork gives Services their IPs. Only the IPs of networks are announced.
	defaultNetwork string
	networks       []string
	sshKey         string
	cilium         bool
}

func readSettings() (settings, error) {
	var errs []error
	for _, name := range []string{"METAL_API_URL", "METAL_PROJECT_ID", "METAL_PARTITION_ID", "METAL_CLUSTER_ID"} {
		if os.Getenv(name) == "" {
			errs = append(errs, fmt.Errorf("%s must be set", name))
		}
	}
	balancer := cmp.Or(os.Getenv("LOADBALANCER"), "metallb")
	if balancer != "metallb" && balancer != "cilium" {
		errs = append(errs, fmt.Errorf("LOADBALANCER must be metallb or cilium, and is %q", balancer))
	}
	return settings{
		project:        os.Getenv("METAL_PROJECT_ID"),
		cluster:        os.Getenv("METAL_CLUSTER_ID"),
		defaultNetwork: os.Getenv("METAL_DEFAULT_EXTERNAL_NETWORK_ID"),
		networks:       strings.Split(os.Getenv("METAL_ADDITIONAL_NETWORKS"), ","),
		sshKey:         os.Getenv("METAL_SSH_PUBLICKEY"),
		cilium:         balancer == "cilium",
	}, errors.Join(errs...)
}

// newMetalClient returns a client by whose User-Agent the simulator tells our calls from the provider's.
func newMetalClient() (*metalclient.MetalAPI, error) {
	address, err := url.Parse(os.Getenv("METAL_API_URL"))
	if err != nil {
		return nil, fmt.Errorf("METAL_API_URL: %w", err)
	}
	openAPI := httptransport.New(address.Host, address.Path, []string{address.Scheme})
	openAPI.Transport = transport.NewUserAgentRoundTripper(metalsim.CloudControllerAgent, openAPI.Transport)

	switch token, key := os.Getenv("METAL_AUTH_TOKEN"), os.Getenv("METAL_AUTH_HMAC"); {
	case (token == "") == (key == ""):
		return nil, errors.New("exactly one of METAL_AUTH_TOKEN and METAL_AUTH_HMAC must be set")
	case token != "":
		openAPI.DefaultAuthentication = httptransport.BearerToken(token)
	default:
		signer := security.NewHMACAuth(cmp.Or(os.Getenv("METAL_AUTH_HMAC_AUTH_TYPE"), metalsim.AuthTypeAdmin), []byte(key))
		openAPI.DefaultAuthentication = runtime.ClientAuthInfoWriterFunc(func(request runtime.ClientRequest, _ strfmt.Registry) error {
			signer.AddAuthToClientRequest(request, time.Now())
			return nil
		})
	}
	return metalclient.New(openAPI, strfmt.Default), nil
}
