# How the benchmark starts each agent on a scripted model. The first is Neo; the others run if they are on PATH.
# {url} is the model's address, {key} a dummy key and {root} the project. `files` are written in a throwaway home.
- program: neo
  headless: [run]
  chat: [chat]
  env: { ANTHROPIC_API_KEY: "{key}", ANTHROPIC_BASE_URL: "{url}" }
  shell: { tool: bash, parameter: command }

- program: zerostack
  args: [--yolo, --no-context-files]
  headless: [--no-session, -p]
  env: { ANTHROPIC_API_KEY: "{key}" }
  shell: { tool: bash, parameter: command }
  files:
    .config/zerostack/config.json: |
      {"provider": "mock", "model": "claude-opus-5", "max_agent_turns": 500, "enable-exa-mcp": false,
       "custom_providers": {"mock": {"provider_type": "anthropic", "base_url": "{url}", "api_key_env": "ANTHROPIC_API_KEY"}}}

- program: pi
  args: [--offline, --model, anthropic/claude-opus-5]
  headless: [--no-session, -p]
  env: { ANTHROPIC_API_KEY: "{key}" }
  shell: { tool: bash, parameter: command }
  files:
    .pi/agent/models.json: |
      {"providers": {"anthropic": {"baseUrl": "{url}"}}}

- program: codex
  headless: [exec, --ephemeral]
  chat: [--no-daemon]
  env: { MOCK_KEY: "{key}" }
  shell: { tool: exec_command, parameter: cmd, others: { login: false } }
  files:
    # Later models run commands through a script tool, which takes longer.
    .codex/config.toml: |
      model = "gpt-5.5"
      model_provider = "mock"
      model_providers.mock = { name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY" }
      approval_policy = "never"
      sandbox_mode = "workspace-write"
      check_for_update_on_startup = false
      analytics.enabled = false
      notice.model_migrations."gpt-5.5" = "gpt-6-sol"
      projects."{root}".trust_level = "trusted"

- program: claude
  args: [--model, claude-opus-5, --permission-mode, acceptEdits, --allowedTools=Bash]
  headless: [--no-session-persistence, -p]
  env: { ANTHROPIC_API_KEY: "{key}", ANTHROPIC_BASE_URL: "{url}", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }
  shell: { tool: Bash, parameter: command }
  files:
    .claude.json: |
      {"hasCompletedOnboarding": true, "projects": {"{root}": {"hasTrustDialogAccepted": true}},
       "customApiKeyResponses": {"approved": ["{key}"], "rejected": []}}

- program: opencode
  headless: [run, --pure]
  chat: [--pure]
  env: { ANTHROPIC_API_KEY: "{key}", OPENCODE_DISABLE_MODELS_FETCH: "1" }
  shell: { tool: bash, parameter: command, others: { description: run } }
  files:
    .config/opencode/opencode.json: |
      {"model": "anthropic/claude-opus-5", "autoupdate": false,
       "provider": {"anthropic": {"options": {"baseURL": "{url}/v1"}, "models": {"claude-opus-5": {}}}}}
