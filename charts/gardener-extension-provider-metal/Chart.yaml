apiVersion: v2
name: gardener-extension-provider-metal
description: The controllers and webhooks that run Gardener's shoots on metal-stack, for a seed
version: 0.0.0-dev
appVersion: v0.0.0-dev
