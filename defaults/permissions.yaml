# What the permission checks know about files and commands.
# Lists in ~/.neo/permissions.yaml are appended to these. A project cannot change them.

# Paths match at any depth and in any letter case, and a folder stands for all that is in it.
# `!` makes an exception for exactly what it matches. The last line that matches decides.

# File tools ask before they read or overwrite these, and searches leave them out.
secret_files:
  - .env
  - .env.*
  - "*.env"
  - "!.env/**" # a Python environment
  - .envrc
  - "*.{pem,key,p8,p12,pfx,ppk,jks,keystore}"
  - id_{rsa,dsa,ecdsa,ed25519}*
  - .ssh
  - .gnupg
  - .aws/credentials
  - .git-credentials
  - .netrc
  - .pgpass
  - .neo/auth.json
  - "!*.{example,sample,template,dist,pub}"
  - "!{example,sample,template}.env"
  - "!*.{example,sample,template}.env"

# File tools ask before they write these, because they steer Neo or get code run later.
protected_paths:
  - .neo
  - "!.neo/brain/**"
  - neo.yaml
  - .mcp.json
  - .git
  - .gitconfig
  - .config/git
  - .ssh
  - .{bashrc,bash_profile,profile,zshrc,zshenv,zprofile}

# Commands below are matched as deny rules are: flags in any order, the program in any folder.

# An allow rule covers these only if it spells them out, and no session grant covers them.
hazards:
  - rm -r
  - rm -R
  - rm --recursive
  - chmod -R
  - chmod --recursive
  - chown -R
  - chown --recursive
  - chgrp -R
  - chgrp --recursive
  - git -*
  - git --output
  - git --ext-diff
  - git --exec
  - git --upload-pack
  - git --receive-pack
  - git bisect run
  - git clone -c
  - git clone -u
  - git clone --config
  - git config
  - git difftool
  - git grep -O
  - git grep --open-files-in-pager
  - git push -f
  - git push --force
  - git rebase -x
  - git submodule foreach
  - find -delete
  - find -fls
  - find -fprint
  - find -fprint0
  - find -fprintf
  - sort -o
  - sort --output
  - sort --compress-program
  - rg --pre
  - rg --hostname-bin
  - sed -i
  - sed --in-place
  - tree -o
  - tar -I
  - tar --to-command
  - tar --checkpoint-action
  - tar --use-compress-program
  - cargo --config
  - go -exec
  - go -toolexec
  - make --eval
  - printf -v
  - test -v
  - python* -c
  - node -e
  - node --eval
  - perl -e
  - ruby -e

# Hazards that throw away all uncommitted work at once. These ask in `auto` too.
discards:
  - git reset --hard
  - git clean -f
  - git clean --force
  - git checkout .
  - git checkout -f
  - git checkout --force
  - git restore .

# Commands that run their arguments. A word in capitals stands for an operand that comes first.
wrappers:
  - builtin
  - busybox
  - caffeinate
  - chroot FOLDER
  - command
  - coproc
  - doas
  - env
  - exec
  - flock FILE
  - ionice
  - nice
  - nohup
  - parallel
  - setsid
  - stdbuf
  - strace
  - su
  - sudo
  - taskset MASK
  - time
  - timeout DURATION
  - trap
  - watch
  - xargs

# Wrappers that, given no flags, need no allow rule of their own.
transparent_wrappers: [command, env, nice, time, timeout]

# Deny rules look inside these too, but an allow rule for one covers whatever it runs.
runners: [bundle exec, npm exec, npx, pnpm exec, poetry run, python -m, python3 -m, uv run, uvx]

# Programs whose argument is a shell line.
shells: [ash, bash, dash, fish, ksh, sh, zsh]

# Flags that a command follows.
command_flags:
  - find -exec
  - find -execdir
  - find -ok
  - find -okdir
  - fd -x
  - fd -X
  - fd --exec
  - fd --exec-batch

# Commands that neither run their arguments nor open them as files.
inert: [command -v, echo, git check-ignore, ls, printf, test]

# Variables that may be set in front of an allowed command.
harmless_variables: [CI, FORCE_COLOR, LANG, LC_ALL, NO_COLOR, RUST_BACKTRACE, RUST_LOG, TZ]
