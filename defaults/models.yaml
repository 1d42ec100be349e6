# The providers that Neo knows, in order of preference, and their models.
# ~/.neo/models.yaml has the same form and is merged over this file, key by key.
# Prices are US dollars per million tokens.

anthropic:
  title: Anthropic
  api: anthropic
  base_url: https://api.anthropic.com
  base_url_env: ANTHROPIC_BASE_URL
  api_key_env: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN]
  web_search: true
  default_model: claude-opus-5-6
  fast_model: claude-haiku-5-5
  mid_model: claude-sonnet-5-6
  strong_model: claude-opus-5-6
  model_defaults: { context_window: 1000000, max_output: 128000, efforts: [low, medium, high, xhigh, max] }
  models:
    claude-opus-5-6: { price: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 } }
    claude-sonnet-5-6: { price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 } }
    claude-haiku-5-5:
      price: { input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125, surcharge: { above: 100000, input: 5, output: 5 } }
    claude-fable-5-2: { price: { input: 8, output: 40, cache_read: 0.2, cache_write: 10 } }
    claude-opus-5-5: { price: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 } }
    claude-sonnet-5-5: { price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 } }
    claude-opus-5: { price: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 } }
    claude-sonnet-5: { price: { input: 2, output: 10, cache_read: 0.2, cache_write: 2.5 } }
    claude-opus-4-8: { price: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 } }
    claude-opus-4-7: { price: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 } }
    claude-opus-4-6:
      efforts: [low, medium, high, max]
      price: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 }
    claude-sonnet-4-6:
      efforts: [low, medium, high, max]
      price: { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 }
    claude-haiku-4-5:
      context_window: 200000
      max_output: 64000
      thinking_budget: true
      price: { input: 1, output: 5, cache_read: 0.1, cache_write: 1.25 }

openai:
  title: OpenAI
  api: responses
  base_url: https://api.openai.com/v1
  base_url_env: OPENAI_BASE_URL
  api_key_env: OPENAI_API_KEY
  web_search: true
  default_model: gpt-6.2-sol
  fast_model: gpt-6-luna
  mid_model: gpt-6.2-sol
  strong_model: gpt-6.3-astra
  # Some of these models take more, but past this window the whole request costs extra.
  model_defaults: { context_window: 272000, efforts: [low, medium, high, xhigh, max], default_effort: medium }
  models:
    gpt-6.2-sol:
      price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5, surcharge: &long { above: 272000, input: 2, output: 1.5 } }
    gpt-6.3-astra: { price: { input: 8, output: 40, cache_read: 0.4, cache_write: 10, surcharge: *long } }
    gpt-6.2-astra: { price: { input: 8, output: 40, cache_read: 0.4, cache_write: 10, surcharge: *long } }
    gpt-6.1-sol: { price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5, surcharge: *long } }
    gpt-6.1-terra: { price: { input: 1, output: 5, cache_read: 0.05, cache_write: 1.25, surcharge: *long } }
    gpt-6-luna: { price: { input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125, surcharge: *long } }
    gpt-5.6-sol: { price: { input: 4, output: 20, cache_read: 0.4, cache_write: 5, surcharge: *long } }
    gpt-5.5:
      efforts: [low, medium, high, xhigh]
      price: { input: 5, output: 30, cache_read: 0.5, surcharge: *long }
    gpt-4o: { context_window: 128000, efforts: [] }

openai-codex:
  title: ChatGPT
  api: responses
  dialect: codex
  auth: subscription
  base_url: https://chatgpt.com/backend-api/codex
  headers: { originator: neo, OpenAI-Beta: responses=experimental }
  web_search: true
  default_model: gpt-6.2-sol
  fast_model: gpt-6-luna
  mid_model: gpt-6.2-sol
  strong_model: gpt-6.3-astra
  model_defaults: { context_window: 272000, efforts: [low, medium, high, xhigh, max], default_effort: medium }
  models:
    gpt-6.2-sol: { context_window: 500000 }
    gpt-6.3-astra: {}
    gpt-6.2-astra: {}
    gpt-6.1-sol: { context_window: 500000 }
    gpt-6.1-terra: { context_window: 500000 }
    gpt-6-luna: {}
    gpt-5.6-sol: {}

openrouter:
  title: OpenRouter
  api: chat
  dialect: openrouter
  base_url: https://openrouter.ai/api/v1
  base_url_env: OPENROUTER_BASE_URL
  api_key_env: OPENROUTER_API_KEY
  headers: { X-OpenRouter-Title: Neo }
  web_search: true
  default_model: anthropic/claude-sonnet-5.6
  fast_model: anthropic/claude-haiku-5.5
  mid_model: anthropic/claude-sonnet-5.6
  strong_model: anthropic/claude-opus-5.6
  model_defaults: { efforts: [low, medium, high, xhigh] }
  models:
    anthropic/claude-sonnet-5.6:
      context_window: 1000000
      price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
    anthropic/claude-opus-5.6:
      context_window: 1000000
      price: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 }
    openai/gpt-6.2-sol:
      context_window: 272000
      default_effort: medium
      price: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5, surcharge: *long }
    google/gemini-4-hydrogen:
      context_window: 1048576
      price: { input: 1.5, output: 7.5, cache_read: 0.075 }

google:
  title: Google
  api: gemini
  base_url: https://generativelanguage.googleapis.com
  base_url_env: GOOGLE_GEMINI_BASE_URL
  api_key_env: [GOOGLE_API_KEY, GEMINI_API_KEY]
  web_search: true
  default_model: gemini-4-hydrogen
  fast_model: gemini-3.5-flash-lite
  mid_model: gemini-4-hydrogen
  strong_model: gemini-4-argon
  model_defaults: { context_window: 1048576, efforts: [low, medium, high] }
  models:
    gemini-4-hydrogen:
      efforts: [low, medium, high, xhigh]
      price: { input: 1.5, output: 7.5, cache_read: 0.075 }
    gemini-4-neon:
      efforts: [low, medium, high, xhigh]
      price: { input: 3, output: 15, cache_read: 0.15 }
    gemini-4-argon: { price: { input: 4, output: 20, cache_read: 0.2 } }
    gemini-4-carbon: { price: { input: 4, output: 20, cache_read: 0.2 } }
    gemini-3.8-flash: { price: { input: 1.5, output: 7.5, cache_read: 0.15 } }
    gemini-3.5-flash-lite: { price: { input: 0.3, output: 2.5, cache_read: 0.03 } }
    gemini-3.1-pro-preview:
      price: { input: 2, output: 12, cache_read: 0.2, surcharge: { above: 200000, input: 2, output: 1.5 } }

deepseek:
  title: DeepSeek
  api: chat
  dialect: deepseek
  base_url: https://api.deepseek.com
  api_key_env: DEEPSEEK_API_KEY
  default_model: deepseek-flash
  fast_model: deepseek-flash
  strong_model: deepseek-v4-pro
  model_defaults: { context_window: 1000000, efforts: [low, high, max] }
  models:
    deepseek-flash: { price: { input: 0.3, output: 1.2, cache_read: 0.006 } }
    deepseek-v4-pro: { images: false, price: { input: 1.32, output: 3.96, cache_read: 0.044 } }

ollama:
  title: Ollama
  api: chat
  base_url: http://127.0.0.1:11434/v1
  local: true
  window_setting: OLLAMA_CONTEXT_LENGTH

llamacpp:
  title: llama.cpp
  api: chat
  base_url: http://127.0.0.1:8080/v1
  local: true
  window_setting: --ctx-size

lmstudio:
  title: LM Studio
  api: chat
  base_url: http://127.0.0.1:1234/v1
  local: true
  window_setting: Context Length in the model's load settings
