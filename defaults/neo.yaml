# Neo's built-in settings. Set any key again in ~/.neo/config.yaml or a project's neo.yaml.

openai_auth: api_key
permissions:
  allow: []
  deny: []
tool_approvals: []
sandbox:
  network: false
  env: []
subagents:
  max_concurrent: 16
  max_per_turn: 20
  max_requests: 200
  max_minutes: 15
  max_cost: 25
features:
  agents_file: true
  prompt_caching: true
  skills: true
  agents: true
  phases: true
  subagents: true
  teams: true
  context_bridge: true
  completion_guard: true
  team_recommender: true
  replay: true
  team_memory: true
  brain: true
  orchestrator: true
  workflow: true
  web_fetch: true
  mcp: true
  hooks: true
  until: true
  project_state: true
  tool_log: true
  ci_watcher: true
  bundles: true
output:
  verbose: false
