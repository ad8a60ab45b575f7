"""Where systems and tools keep things. Relative paths are from the home folder."""

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/proc", "/sys"),
    *("/nix", "/gnu", "/snap", "/run/current-system", "/home/linuxbrew/.linuxbrew"),
    *("/run/systemd/resolve", "/run/resolvconf", "/run/NetworkManager", "/etc/resolv.conf"),
    *("/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/shm")

TOOLCHAINS = (
    *(".pyenv", ".rbenv", ".nodenv", ".goenv", ".rvm", ".nvm", ".volta", ".fnm", ".bun", ".asdf", ".sdkman"),
    *(".rustup", ".cargo", ".ghcup", ".opam", ".dotnet", ".gem", ".virtualenvs", ".conda/envs", ".rye", ".pixi"),
    *("miniconda3", "anaconda3", "miniforge3", "micromamba", "go/bin", "sdk", ".tool-versions", ".python-version"),
    *(".local/bin", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/virtualenvs"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise", ".local/share/fnm"),
    *(".local/share/pnpm", ".local/share/gem", ".config/mise", ".config/go"),
)
GIT_SETTINGS = (".gitconfig*", ".gitignore*", ".gitattributes*", ".gitmessage*", ".config/git")  # patterns
TOOLCHAIN_VARIABLES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYTHONPATH", "NVM_DIR", "NODE_PATH", "JAVA_HOME", "GOROOT"),
    *("RUSTUP_HOME", "CARGO_HOME", "GEM_HOME", "ANDROID_HOME", "LD_LIBRARY_PATH", "GIT_CONFIG_GLOBAL"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("GIT_SSL_CAINFO", "PIP_FIND_LINKS"),
)
# Folders that many programs share, so that finding one tool there says nothing about the rest.
SHARED = (".local", ".local/share", ".config", ".cache", "/tmp", "/var", "/run", "/home", "/mnt", "/srv")

# The downloads that caches.py lends. Commands only read them.
CACHES = ("go/pkg/mod", ".m2/repository", ".gradle/caches")
# In the user's cache folder. The rest of it stays closed: it holds browsers' data, and files that shells source.
NAMED_CACHES = ("ms-playwright", "huggingface/hub")

KEYS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".pki", ".netrc", ".pgpass", ".env"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".oci", ".terraform.d", ".vault-token", ".pulumi"),
    *(".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/rclone"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".local/share/gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".cache/huggingface/token"),
    *(".codex", ".openclaw", ".claude", ".claude.json", ".gemini", ".qwen", ".config/github-copilot"),
    *(".config/opencode", ".local/share/opencode", ".config/goose"),
)
ROOTS_KEYS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"),
    *("/etc/pki/tls/private", "/etc/letsencrypt", "/etc/wireguard", "/etc/kubernetes", "/etc/credstore"),
    *("/etc/NetworkManager/system-connections", "/etc/environment"),
)
KEY_VARIABLES = (
    *("CODEX_HOME", "OPENCLAW_STATE_DIR", "CLAUDE_CONFIG_DIR", "GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "CREDENTIALS_DIRECTORY"),
)
