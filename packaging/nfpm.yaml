name: git-agent
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
section: vcs
priority: optional
maintainer: The git-agent authors
license: MIT
description: |
  record every step of an AI agent in git, and rewind to any of them
  Prompts, model calls, tool calls and the files on disk become ordinary git
  objects in your own repository. agentfs shows them as a read-only folder.
depends:
  - git (>= 1:2.36)
  - libc6 (>= ${LIBC})
recommends:
  - fuse3
contents:
  - src: ${STAGE}/
    dst: /usr/
    type: tree
    expand: true
