# What metal-api held for the shoot's project.
networks:
  - id: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
    name: old
    description: 5e1ea5ed-0000-4000-8000-000000000001
    projectid: project-old
    partitionid: partition-a
    prefixes: [10.0.0.0/22]
    labels: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001}
    created: '2024-01-01T00:00:00Z'
ips:
  - ipaddress: 10.0.0.1
    name: shoot--dev--old-rolling-7954f-nhlsc
    description: autoassigned
    type: ephemeral
    networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
    projectid: project-old
    allocationuuid: 97b6a187-b538-44b1-aea9-1d9665c4d424
    created: '2024-01-01T00:00:00Z'
    tags: [machine.metal-stack.io/id=49a42052-67da-4d14-974f-8980bd2b35e0]
  - ipaddress: 10.0.0.3
    name: shoot--dev--old-in-place-6ccf9-bphxz
    description: autoassigned
    type: ephemeral
    networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
    projectid: project-old
    allocationuuid: 499e5975-3fd3-48ae-9494-dce7d4126dc9
    created: '2024-01-01T00:00:00Z'
    tags: [machine.metal-stack.io/id=958f39dd-8b55-4236-9aa3-c83004238c22]
  - ipaddress: 10.0.0.4
    name: shoot--dev--old-firewall-c90ad
    description: autoassigned
    type: ephemeral
    networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
    projectid: project-old
    allocationuuid: 691f7f52-536e-4625-82ae-9c250f01a9e0
    created: '2024-01-01T00:00:00Z'
    tags: [machine.metal-stack.io/id=cc85f218-b0df-4ed9-947c-cc1eefe18c0d]
  - ipaddress: 198.18.0.2
    name: shoot--dev--old-firewall-c90ad
    description: autoassigned
    type: ephemeral
    networkid: underlay-partition-a
    projectid: project-old
    allocationuuid: b2382099-c61a-44b1-89c0-751b971409c4
    created: '2024-01-01T00:00:00Z'
    tags: [machine.metal-stack.io/id=cc85f218-b0df-4ed9-947c-cc1eefe18c0d]
  - ipaddress: 198.19.0.2
    type: ephemeral
    networkid: internet
    projectid: project-old
    allocationuuid: bb3559ed-eb40-4495-8186-570415b4f833
    created: '2024-01-01T00:00:00Z'
    tags: [cluster.metal-stack.io/id/namespace/service=5e1ea5ed-0000-4000-8000-000000000001/default/web]
  - ipaddress: 198.19.0.3
    name: shoot--dev--old-firewall-c90ad
    description: autoassigned
    type: ephemeral
    networkid: internet
    projectid: project-old
    allocationuuid: 5fe6dd75-e7e0-4744-874b-d6dafa0725aa
    created: '2024-01-01T00:00:00Z'
    tags: [machine.metal-stack.io/id=cc85f218-b0df-4ed9-947c-cc1eefe18c0d]
  - ipaddress: 198.19.0.10
    name: egress
    type: static
    networkid: internet
    projectid: project-old
    allocationuuid: 8009b570-12de-4589-86e1-5529fca7954c
    created: '2024-01-01T00:00:00Z'
    tags: [cluster.metal-stack.io/id/egress=5e1ea5ed-0000-4000-8000-000000000001]
machines:
  - id: cc85f218-b0df-4ed9-947c-cc1eefe18c0d
    partition: {id: partition-a}
    size: {id: n1-medium-x86}
    rackid: partition-a-rack01
    tags:
      - cluster.metal-stack.io/id=5e1ea5ed-0000-4000-8000-000000000001
      - firewall.metal-stack.io/managed-by=firewall-controller-manager
      - firewall.metal.stack.io/set=shoot-firewall-c8fc6
      - machine.metal-stack.io/chassis=chassis-cc85f218
      - machine.metal-stack.io/network.primary.asn=4200000003
      - machine.metal-stack.io/rack=partition-a-rack01
    allocation:
      name: shoot--dev--old-firewall-c90ad
      hostname: shoot--dev--old-firewall-c90ad
      description: created by firewall-controller-manager
      role: firewall
      project: project-old
      allocationuuid: bfb5ebea-9aed-4fe0-b7bf-b1cebc1b5a8f
      created: '2024-01-01T00:00:00Z'
      creator: metalsim
      succeeded: false
      reinstall: false
      ssh_pub_keys: ['{{ .SSHKey }}']
      image: {id: firewall-ubuntu-3.0.20260601}
      user_data: '{{ .FirewallUserData }}'
      networks:
        - asn: 4200000003
          destinationprefixes: []
          ips: [198.18.0.2]
          nat: false
          nattypev2: none
          networkid: underlay-partition-a
          networktype: underlay
          networktypev2: underlay
          prefixes: [198.18.0.0/22]
          private: false
          projectid: ''
          underlay: true
          vrf: 0
        - asn: 4200000003
          destinationprefixes: []
          ips: [10.0.0.4]
          nat: false
          nattypev2: none
          networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
          networktype: privateprimaryunshared
          networktypev2: child
          prefixes: [10.0.0.0/22]
          private: true
          projectid: project-old
          underlay: false
          vrf: 101
        - asn: 4200000003
          destinationprefixes: [0.0.0.0/0]
          ips: [198.19.0.3]
          nat: true
          nattypev2: ipv4-masq
          networkid: internet
          networktype: external
          networktypev2: external
          prefixes: [198.19.0.0/24]
          private: false
          projectid: ''
          underlay: false
          vrf: 100
  - id: 958f39dd-8b55-4236-9aa3-c83004238c22
    partition: {id: partition-a}
    size: {id: c1-medium-x86}
    rackid: partition-a-rack01
    tags:
      - cluster.metal-stack.io/id=5e1ea5ed-0000-4000-8000-000000000001
      - cluster.metal-stack.io/name=shoot--dev--old
      - cluster.metal-stack.io/project=project-old
      - kubernetes.io/arch=amd64
      - kubernetes.io/cluster=shoot--dev--old
      - kubernetes.io/role=node
      - machine.metal-stack.io/chassis=chassis-958f39dd
      - machine.metal-stack.io/network.primary.asn=4200000002
      - machine.metal-stack.io/rack=partition-a-rack01
      - networking.gardener.cloud/node-local-dns-enabled=false
      - node.kubernetes.io/instance-type=c1-medium-x86
      - node.kubernetes.io/role=node
      - topology.kubernetes.io/region=example-region
      - topology.kubernetes.io/zone=partition-a
      - worker.garden.sapcloud.io/group=in-place
      - worker.gardener.cloud/cri-name=containerd
      - worker.gardener.cloud/gardener-node-agent-secret-name=gardener-node-agent-in-place
      - worker.gardener.cloud/pool=in-place
      - worker.gardener.cloud/system-components=true
    allocation:
      name: shoot--dev--old-in-place-6ccf9-bphxz
      hostname: shoot--dev--old-in-place-6ccf9-bphxz
      role: machine
      project: project-old
      allocationuuid: edbc08f6-7e6a-4d08-bb00-b9d7f00cecae
      created: '2024-01-01T00:00:00Z'
      creator: metalsim
      succeeded: false
      reinstall: false
      ssh_pub_keys: ['{{ .SSHKey }}']
      dns_servers: [{ip: 198.51.100.53}]
      ntp_servers: [{address: 198.51.100.123}]
      image: {id: debian-12.0.20260901}
      user_data: left out
      networks:
        - asn: 4200000002
          destinationprefixes: []
          ips: [10.0.0.3]
          nat: false
          nattypev2: none
          networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
          networktype: privateprimaryunshared
          networktypev2: child
          prefixes: [10.0.0.0/22]
          private: true
          projectid: project-old
          underlay: false
          vrf: 101
  - id: 49a42052-67da-4d14-974f-8980bd2b35e0
    partition: {id: partition-a}
    size: {id: c1-medium-x86}
    rackid: partition-a-rack03
    tags:
      - cluster.metal-stack.io/id=5e1ea5ed-0000-4000-8000-000000000001
      - cluster.metal-stack.io/name=shoot--dev--old
      - cluster.metal-stack.io/project=project-old
      - example.com/workload=database
      - kubernetes.io/arch=amd64
      - kubernetes.io/cluster=shoot--dev--old
      - kubernetes.io/role=node
      - machine.metal-stack.io/chassis=chassis-49a42052
      - machine.metal-stack.io/network.primary.asn=4200000004
      - machine.metal-stack.io/rack=partition-a-rack03
      - networking.gardener.cloud/node-local-dns-enabled=false
      - node.kubernetes.io/instance-type=c1-medium-x86
      - node.kubernetes.io/role=node
      - topology.kubernetes.io/region=example-region
      - topology.kubernetes.io/zone=partition-a
      - worker.garden.sapcloud.io/group=rolling
      - worker.gardener.cloud/cri-name=containerd
      - worker.gardener.cloud/gardener-node-agent-secret-name=gardener-node-agent-rolling-4b8f6fe0bb444eda
      - worker.gardener.cloud/pool=rolling
      - worker.gardener.cloud/system-components=true
    allocation:
      name: shoot--dev--old-rolling-7954f-nhlsc
      hostname: shoot--dev--old-rolling-7954f-nhlsc
      role: machine
      project: project-old
      allocationuuid: 345d27ca-84f5-4535-a012-ca6fd651ea1b
      created: '2024-01-01T00:00:00Z'
      creator: metalsim
      succeeded: false
      reinstall: false
      ssh_pub_keys: ['{{ .SSHKey }}']
      dns_servers: [{ip: 198.51.100.53}]
      ntp_servers: [{address: 198.51.100.123}]
      image: {id: ubuntu-24.04.20260901}
      user_data: left out
      networks:
        - asn: 4200000004
          destinationprefixes: []
          ips: [10.0.0.1]
          nat: false
          nattypev2: none
          networkid: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
          networktype: privateprimaryunshared
          networktypev2: child
          prefixes: [10.0.0.0/22]
          private: true
          projectid: project-old
          underlay: false
          vrf: 101
