# Builds static ercli and erbench archives, and Python wheels that carry ercli:
# goreleaser release --snapshot --clean. The wheels need python3 with build and hatchling.
version: 2
project_name: erdb

builds:
  - &build
    id: ercli
    main: ./cmd/ercli
    binary: ercli
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    hooks:
      post:
        - cmd: python3 -m build --wheel --no-isolation --outdir dist cmd/ercli/python
          env:
            - ERCLI_PATH={{ .Path }}
            - ERDB_VERSION={{ .Version }}
            - GOOS={{ .Os }}
            - GOARCH={{ .Arch }}
  - <<: *build
    id: erbench
    main: ./cmd/erbench
    binary: erbench
    hooks: {}

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs]

checksum:
  name_template: checksums.txt
  extra_files: &wheels
    - glob: dist/*.whl

release:
  extra_files: *wheels

changelog:
  disable: true
