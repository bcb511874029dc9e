# A tag such as v1.2.3 publishes the image and the charts on ghcr.io, and all of dist/ as a GitHub release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  VERSION: ${{ github.ref_name }}

jobs:
  # Git allows quotes and "$" in a tag, and make puts VERSION into commands. So no other job starts for such a tag.
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - name: Check the tag
        run: |
          if [[ ! $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$ ]]; then
            echo "::error::The tag must be a semantic version, such as v1.2.3 or v1.2.3-rc.1."
            exit 1
          fi

  ci:
    needs: version
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yaml

  registry:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # A release takes nothing from earlier runs.
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3
      - name: Name the image, in the lower case that a registry needs
        run: echo "IMAGE_REPOSITORY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          overwrite: true # For a second attempt of this job.
      - name: Log in to ghcr.io
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # The image goes first, because the charts name it.
      - run: make image PUSH=true
      - name: Push the charts
        run: for chart in dist/*.tgz; do helm push "$chart" "oci://$IMAGE_REPOSITORY/charts"; done

  # Only this job may write to the repository, and it runs none of the repository's code.
  github-release:
    needs: registry
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: sha256sum --check SHA256SUMS
      - name: Publish the binaries, the charts, the manifests and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          prerelease=false
          if [[ ${VERSION%%+*} == *-* ]]; then prerelease=true; fi
          gh release create "$VERSION" ./* --verify-tag --prerelease="$prerelease" --title "$VERSION" \
            --notes "Read the [changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_SHA/CHANGELOG.md) before you upgrade."
