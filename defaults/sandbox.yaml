# What the sandbox knows about other programs. Lists in ~/.neo/sandbox.yaml are added to these.
# A project cannot change them.

# Variables that paths below may start with, and where each points when it is not set.
folders:
  CARGO_HOME: ~/.cargo
  GOCACHE: $CACHES/go-build
  GOMODCACHE: $GOPATH/pkg/mod
  GOPATH: ~/go
  GNUPGHOME: ~/.gnupg
  GRADLE_USER_HOME: ~/.gradle
  XDG_CACHE_HOME: ~/.cache
  XDG_CONFIG_HOME: ~/.config
  XDG_DATA_HOME: ~/.local/share

# Writable download caches, by the program that fills them: never a folder of programs or settings.
# $CACHES is ~/Library/Caches on macOS and $XDG_CACHE_HOME elsewhere. A folder that ends in a slash
# is created if the program is installed.
caches:
  bun: [~/.bun/install/cache/]
  cargo:
    - $CARGO_HOME/registry/
    - $CARGO_HOME/git/
    - $CARGO_HOME/.package-cache
    - $CARGO_HOME/.package-cache-mutate
  ccache: [$CACHES/ccache/, ~/.ccache]
  composer: [$CACHES/composer/]
  deno: [$CACHES/deno/]
  go: [$GOCACHE/, $GOMODCACHE/, $GOPATH/pkg/sumdb/]
  golangci-lint: [$CACHES/golangci-lint/]
  gradle: [$GRADLE_USER_HOME/caches/]
  mvn: [~/.m2/repository/]
  npm: [~/.npm/_cacache/, ~/.npm/_logs/, $CACHES/node-gyp]
  pip: [$CACHES/pip/]
  pnpm: [$CACHES/pnpm/, $XDG_DATA_HOME/pnpm/store, ~/Library/pnpm/store]
  poetry: [$CACHES/pypoetry/cache/, $CACHES/pypoetry/artifacts/]
  uv: [$XDG_CACHE_HOME/uv/]
  yarn: [$CACHES/yarn/, ~/.yarn/berry/cache]
  zig: [$XDG_CACHE_HOME/zig/]

# Files and folders that cannot be read.
credentials:
  - ~/.ssh
  - $GNUPGHOME
  - ~/.password-store
  - ~/.netrc
  - ~/.git-credentials
  - $XDG_CONFIG_HOME/git/credentials
  - $XDG_CONFIG_HOME/gh
  - $XDG_CONFIG_HOME/glab-cli
  - $XDG_CONFIG_HOME/hub
  - $XDG_CONFIG_HOME/op
  - $XDG_CONFIG_HOME/sops
  - $XDG_DATA_HOME/keyrings
  - $XDG_DATA_HOME/kwalletd
  - ~/Library/Keychains
  # Clouds and databases
  - ~/.aws
  - ~/.azure
  - ~/.oci
  - ~/.kube
  - ~/.docker/config.json
  - ~/.terraform.d/credentials.tfrc.json
  - ~/.pulumi/credentials.json
  - ~/.s3cfg
  - ~/.vault-token
  - ~/.pgpass
  - ~/.my.cnf
  - $XDG_CONFIG_HOME/gcloud
  - $XDG_CONFIG_HOME/doctl
  - $XDG_CONFIG_HOME/rclone
  - $XDG_CONFIG_HOME/containers/auth.json
  # Package registries
  - $CARGO_HOME/credentials
  - $CARGO_HOME/credentials.toml
  - ~/.gem/credentials
  - ~/.pypirc
  - $XDG_CONFIG_HOME/composer/auth.json
  - $XDG_CONFIG_HOME/pypoetry/auth.toml
  - $XDG_CACHE_HOME/huggingface/token
  # Coding agents
  - ~/.neo
  - ~/.claude/.credentials.json
  - ~/.claude.json
  - ~/.codex
  - ~/.gemini
  - ~/.pi/agent/auth.json
  - $XDG_CONFIG_HOME/github-copilot
  - $XDG_DATA_HOME/opencode/auth.json
  # Shell history
  - ~/.bash_history
  - ~/.mysql_history
  - ~/.psql_history
  - ~/.zsh_history
  - $XDG_DATA_HOME/fish/fish_history
  # Browsers and mail
  - ~/.mozilla
  - ~/.thunderbird
  - $XDG_CONFIG_HOME/BraveSoftware
  - $XDG_CONFIG_HOME/chromium
  - $XDG_CONFIG_HOME/google-chrome
  - $XDG_CONFIG_HOME/microsoft-edge
  - $XDG_CONFIG_HOME/mozilla
  - ~/Library/Application Support/Firefox
  - ~/Library/Application Support/Google/Chrome
  - ~/Library/Cookies
  # The machine's own
  - /etc/shadow
  - /etc/ssl/private
  - /run/secrets

# Settings that commands need, unreadable only if they contain one of these words.
credentials_if:
  ~/.npmrc: [_auth, _password]
  ~/.yarnrc.yml: [npmAuth]
  ~/.m2/settings.xml: [<password>, <passphrase>]
  $GRADLE_USER_HOME/gradle.properties: [password=, Password=, token=, Token=]
  $XDG_CONFIG_HOME/pip/pip.conf: ["@"]
  ~/.bashrc: &exports [_KEY=, TOKEN=, SECRET=, PASSWORD=]
  ~/.bash_profile: *exports
  ~/.profile: *exports
  ~/.zprofile: *exports
  ~/.zshenv: *exports
  ~/.zshrc: *exports
  $XDG_CONFIG_HOME/fish/config.fish: ["_KEY ", "TOKEN ", "SECRET ", "PASSWORD "]

# Variables that confined commands lose, in any letter case, unless `sandbox.env` lists them.
secret_variables:
  - "*_KEY"
  - "*_KEY_ID"
  - "*API_KEY*"
  - "*APIKEY*"
  - "*PRIVATE_KEY*"
  - "*SECRET*"
  - "*TOKEN"
  - "*_TOKEN_*"
  - "*PASSWORD*"
  - "*PASSWD*"
  - "*PASSPHRASE*"
  - "*_PASS"
  - "*_PWD"
  - "*_PAT"
  - "*CREDENTIAL*"
  - "*_AUTH"
  - "*_COOKIE"
  - "*_DSN"
  - "*_WEBHOOK*"
  - "*CONNECTION_STRING*"
  - "*DATABASE_URL"
  - "BW_SESSION"
  - "OP_SESSION_*"

# Sockets that a container may have been lent, which its kernel's own list leaves out.
sockets:
  - /run/docker.sock
  - /var/run/docker.sock
  - /run/containerd/containerd.sock
  - /run/podman/podman.sock
  - $SSH_AUTH_SOCK
