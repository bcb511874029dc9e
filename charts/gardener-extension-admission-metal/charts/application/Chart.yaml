apiVersion: v2
name: admission-metal-application
description: The rights of the admission webhooks for shoots on metal-stack, for a garden
version: 0.0.0-dev
appVersion: v0.0.0-dev
