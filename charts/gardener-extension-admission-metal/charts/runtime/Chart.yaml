apiVersion: v2
name: admission-metal-runtime
description: The admission webhooks for shoots on metal-stack, for a garden's runtime cluster
version: 0.0.0-dev
appVersion: v0.0.0-dev
