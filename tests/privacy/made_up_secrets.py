"""Secrets that never worked anywhere. They are assembled here so that no scanner meets a whole one in the repository.

`SECRETS` maps each kind to the text as it would appear in a prompt, and the part of it that must vanish.
"""

import random
import string

_ALNUM = string.ascii_letters + string.digits
_HEX = "0123456789abcdef"
_UPPER = string.ascii_uppercase + "234567"
_DASHES = "-" * 5

SECRETS: dict[str, tuple[str, str]] = {}


def _noise(seed: str, length: int, alphabet: str = _ALNUM) -> str:
    return "".join(random.Random(seed).choices(alphabet, k=length - 1)) + "7"


def _add(kind: str, template: str, length: int, alphabet: str = _ALNUM) -> None:
    part = _noise(kind, length, alphabet)
    SECRETS[kind] = (template.replace("§", part), part)


def _pem(label: str) -> str:
    return f"{_DASHES}BEGIN {label}{_DASHES}\n§\n{_noise(label, 64)}\n{_DASHES}END {label}{_DASHES}"


_add("anthropic api key", "sk-ant-api03-§AA", 93)
_add("anthropic oauth token", "sk-ant-oat01-§AA", 93)
_add("anthropic refresh token", "sk-ant-ort01-§AA", 93)
_add("anthropic admin key", "sk-ant-admin01-§AA", 93)
_add("openai key", "sk-§", 48)
_add("openai project key", "sk-proj-§", 120)
_add("openrouter key", "sk-or-v1-§", 64, _HEX)
_add("github token", "ghp_§", 36)
_add("github oauth token", "gho_§", 36)
_add("github app token", "ghs_§", 36)
_add("github fine-grained token", f"github_pat_{_noise('pat', 22)}_§", 59)
_add("gitlab token", "glpat-§", 20)
_add("aws key id", "AKIA§", 16, _UPPER)
_add("aws temporary key id", "ASIA§", 16, _UPPER)
_add("aws secret key", "aws_secret_access_key = §", 40, _ALNUM + "/+")
_add("aws bedrock key", "ABSK§", 110)
_add("google key", "AIza§", 35)
_add("google client secret", "GOCSPX-§", 28)
_add("google access token", "ya29.§", 90)
_add("azure storage key", "DefaultEndpointsProtocol=https;AccountName=logs;AccountKey=§==", 86)
_add("azure client secret", "abc8Q~§", 34)
_add("azure signed url", "https://logs.blob.core.windows.net/a?sv=2024-11-04&sig=§", 44)
_add("slack bot token", "xoxb-1234-5678-§", 24)
_add("slack app token", "xapp-1-A01-1234-§", 64, _HEX)
_add("slack webhook", "https://hooks.slack.com/services/T01/B01/§", 24)
_add("discord webhook", "https://discord.com/api/webhooks/1234/§", 68)
_add("telegram token", "123456789:AA§", 33)
_add("stripe key", "sk_live_§", 24)
_add("stripe webhook secret", "whsec_§", 32)
_add("npm token", "npm_§", 36)
_add("npmrc token", "//registry.example.org/:_authToken=§", 32)
_add("pypi token", "pypi-AgE§", 80)
_add("docker token", "dckr_pat_§", 27)
_add("hugging face token", "hf_§", 34)
_add("groq key", "gsk_§", 52)
_add("xai key", "xai-§", 80)
_add("replicate token", "r8_§", 37)
_add("sendgrid key", f"SG.{_noise('sg', 22)}.§", 43)
_add("twilio key", "SK§", 32, _HEX)
_add("shopify token", "shpat_§", 32, _HEX)
_add("digitalocean token", "dop_v1_§", 64, _HEX)
_add("databricks token", "dapi§", 32, _HEX)
_add("vault token", "hvs.§", 90)
_add("terraform token", f"{_noise('tf', 14)}.atlasv1.§", 67)
_add("linear key", "lin_api_§", 40)
_add("notion token", "ntn_§", 46)
_add("atlassian token", "ATATT3§", 180)
_add("sentry token", "sntryu_§", 64, _HEX)
_add("tailscale key", "tskey-auth-§", 40)
_add("age key", "AGE-SECRET-KEY-1§", 58, _UPPER)
_add("rsa private key", _pem("RSA PRIVATE KEY"), 64)
_add("openssh private key", _pem("OPENSSH PRIVATE KEY"), 70)
_add("pgp private key", _pem("PGP PRIVATE KEY BLOCK"), 64)
_add("private key in json", '{"private_key": "' + _pem("PRIVATE KEY").replace("\n", "\\n") + '"}', 64)
_add("jwt", f"eyJ{_noise('head', 33)}.eyJ{_noise('body', 60)}.§", 43)
_add("password in a database url", "postgres://app:§@db.internal:5432/app", 14)
_add("password in a url without a user", "redis://:§@cache:6379", 14)
_add("token as the user of a url", "https://§@git.example.org/team/repo.git", 32)
_add("token in a query", "https://example.org/v1/items?access_token=§&page=2", 32)
_add("password in the environment", "DB_PASSWORD=§", 12)
_add("quoted secret in the environment", "export SESSION_SECRET='§'", 24)
_add("hex token in the environment", "DEPLOY_TOKEN=§", 40, _HEX)
_add("key in json", '{"api_key": "§"}', 32, _HEX)
_add("secret in escaped json", '{\\"clientSecret\\": \\"§\\"}', 30)
_add("password in yaml", "password: §", 12)
_add("password in a connection string", "Server=db;User Id=sa;Password=§;Encrypt=true", 14)
_add("password in xml", "<password>§</password>", 14)
_add("password in a sentence", "the password is §", 12)
_add("password option", "psql --password §", 12)
_add("mysql password", "mysql -u root -p§ shop", 12)
_add("curl password", "curl -u admin:§ https://example.org", 12)
_add("bearer header", "Authorization: Bearer §", 40)
_add("basic header", "Authorization: Basic §=", 27)
_add("api key header", "x-api-key: §", 32)
_add("cookie", "Cookie: sid=§; theme=dark", 32)
_add("e-mail address", "§@corp.acme.dev", 10, string.ascii_lowercase)
_add("linux home", "/home/§/src/app", 9, string.ascii_lowercase)
_add("macos home", "/Users/§/src/app", 9, string.ascii_lowercase)
_add("windows home", "C:\\Users\\§\\src\\app", 9, string.ascii_lowercase)
_add("home in a folder slug", ".claude/projects/-Users-§-src-app", 9, string.ascii_lowercase)
_add("account in a model arn", "arn:aws:bedrock:us-east-1:§:inference-profile/us.anthropic.claude", 12, string.digits)
