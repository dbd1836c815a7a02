"""Keys that their issuers mark with a prefix: the rule's name, the prefixes, and a pattern for the rest."""


def _key(length: int) -> str:
    return rf"[\w-]{{{length},}}+"


def _plain(length: int) -> str:
    return rf"[A-Za-z0-9]{{{length},}}+"


def _dotted(length: int) -> str:
    return rf"[\w+/=-]{{{length},}}+(?:\.[\w+/=-]++)*+"


VENDOR_KEYS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("anthropic-key", ("sk-ant-",), _key(12)),
    ("sk-key", ("sk-",), _key(20)),  # OpenAI, OpenRouter, DeepSeek and many more
    ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}+"),
    ("gitlab-token", ("glpat-", "glrt-", "gldt-", "glptt-", "glcbt-", "gloas-"), _dotted(18)),
    ("aws-key-id", ("AKIA", "ASIA", "ABIA", "ACCA"), r"[A-Z0-9]{16}(?![A-Z0-9…])"),
    ("aws-bedrock-key", ("ABSK", "bedrock-api-key-"), r"[\w+/=]{40,}+"),
    ("aws-session-token", ("IQoJb3JpZ2lu", "FwoGZXIvYXdz"), r"[\w+/=%]{40,}+"),
    ("google-key", ("AIza",), _key(30)),
    ("google-oauth", ("GOCSPX-", "ya29.", "1//0"), _dotted(20) + r"|[a-z]\." + _key(20)),
    ("slack-token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxd-", "xoxe-", "xapp-"), r"[\w%-]{12,}+"),
    ("stripe-key", ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9+/]{16,}+"),
    ("npm-token", ("npm_",), _plain(30)),
    ("pypi-token", ("pypi-AgE",), _key(30)),
    ("rubygems-key", ("rubygems_",), _plain(40)),
    ("docker-token", ("dckr_pat_", "dckr_oat_"), _key(20)),
    ("huggingface-token", ("hf_", "api_org_"), _plain(30)),
    ("groq-key", ("gsk_",), _plain(40)),
    ("xai-key", ("xai-",), _plain(40)),
    ("perplexity-key", ("pplx-",), _plain(40)),
    ("replicate-token", ("r8_",), _plain(30)),
    ("nvidia-key", ("nvapi-",), _key(40)),
    ("langsmith-key", ("lsv2_pt_", "lsv2_sk_"), _key(30)),
    ("pinecone-key", ("pcsk_",), _key(30)),
    ("tavily-key", ("tvly-",), _key(24)),
    ("sendgrid-key", ("SG.",), r"[\w-]{16,32}\." + _key(30)),
    ("twilio-key", ("SK",), r"[0-9a-f]{32}(?![\w…])"),
    ("mailgun-key", ("key-",), r"[0-9a-f]{32}(?![\w…-])"),
    ("brevo-key", ("xkeysib-",), _key(40)),
    ("shopify-token", ("shpat_", "shpca_", "shppa_", "shpss_"), _plain(30)),
    ("square-token", ("sq0atp-", "sq0csp-"), _key(20)),
    ("digitalocean-token", ("dop_v1_", "doo_v1_", "dor_v1_"), _plain(40)),
    ("databricks-token", ("dapi",), r"[0-9a-f]{32,}+(?:-\d)?"),
    ("vault-token", ("hvs.", "hvb."), _key(24)),
    ("doppler-token", ("dp.pt.", "dp.st.", "dp.sa.", "dp.ct."), r"(?:[\w-]{1,35}\.)?" + _plain(40)),
    ("1password-token", ("ops_eyJ",), _dotted(40)),
    ("age-key", ("AGE-SECRET-KEY-1",), _plain(40)),
    ("linear-key", ("lin_api_", "lin_oauth_"), _plain(30)),
    ("notion-token", ("ntn_", "secret_"), _plain(40)),
    ("atlassian-token", ("ATATT3", "ATCTT3"), r"[\w=-]{40,}+"),
    ("figma-token", ("figd_",), _key(30)),
    ("postman-key", ("PMAK-",), _key(40)),
    ("sentry-token", ("sntrys_", "sntryu_"), r"[\w+/=]{40,}+"),
    ("grafana-token", ("glsa_", "glc_"), r"[\w+/=]{32,}+"),
    ("new-relic-key", ("NRAK-",), _plain(24)),
    ("supabase-key", ("sbp_", "sb_secret_"), _key(24)),
    ("planetscale-token", ("pscale_tkn_", "pscale_pw_"), _dotted(30)),
    ("netlify-token", ("nfp_",), _plain(30)),
    ("heroku-key", ("HRKU-",), _key(30)),
    ("fly-token", ("fm2_", "fo1_"), r"[\w+/=-]{40,}+"),
    ("tailscale-key", ("tskey-",), _key(20)),
    ("pulumi-token", ("pul-",), r"[0-9a-f]{40,}+"),
    ("circleci-token", ("CCIPAT_",), _key(40)),
)
