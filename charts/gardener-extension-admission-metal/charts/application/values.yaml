# This chart may be given the runtime chart's values, and reads only these. gardener-operator fills them in.
gardener:
  virtualCluster:
    # false if the garden's API server is that of the cluster in which the pod runs.
    enabled: true
    # Who gets the rights. If it has no name, that is gardener-extension-admission-metal in the release's namespace.
    serviceAccount:
      name: ""
      namespace: ""
