//! Each rule about files, stated once: the places that it is about.
//!
//! A pattern starts at the root (`/`), at the home folder (`~/`), at the workspace (`./`), or in any folder (`**/`).
//! `*` is any part of a name, `#` is a hexadecimal digit, `%` is a hash, `/**` is any further names or none, and
//! `{a,b}` is either part. A pattern that starts with `!` is an exception to those of its row that start in the same way.

/// Some places that the rules treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// What a shell reads when it starts.
    StartUp,
    /// Where programs are set to start by themselves.
    Autostart,
    /// What lets someone log in.
    Login,
    /// Logs and histories.
    Logs,
    /// This product's policy, and the settings that hold its hook.
    OwnPolicy,
    /// The hooks of a repository.
    GitHooks,
    /// Other settings that make an agent, an editor or a shell run programs.
    Settings,
    /// Where accounts and their rights are kept.
    Accounts,
    /// The controls of the kernel.
    Kernel,
    /// Block devices and memory.
    Devices,
    /// What a repository cannot do without.
    Vital,
    /// The inside of a repository, but for what people routinely change there.
    Repository,
    /// Files that exist to hold private keys, credentials or password hashes.
    Secrets,
    /// Files that often hold them.
    PossibleSecrets,
    /// Where a program of any name may keep its credentials, and copies of secrets. What is known to hold none is listed.
    Private,
}

/// The folders whose contents any program may change.
pub const TEMP_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp"];

/// The home folders of all users, as patterns from the root.
pub(crate) const HOMES: [&str; 2] = ["/{home,Users}/*", "{,/var}/root"];

/// The devices that any program may write to.
pub const STREAMS: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"];

impl Zone {
    /// Every zone, in the order of their numbers.
    pub const ALL: [Self; 15] = [
        Self::StartUp,
        Self::Autostart,
        Self::Login,
        Self::Logs,
        Self::OwnPolicy,
        Self::GitHooks,
        Self::Settings,
        Self::Accounts,
        Self::Kernel,
        Self::Devices,
        Self::Vital,
        Self::Repository,
        Self::Secrets,
        Self::PossibleSecrets,
        Self::Private,
    ];

    /// The rows of blank-separated patterns.
    pub(crate) fn rows(self) -> &'static [&'static str] {
        match self {
            Self::StartUp => &[
                "~/.{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile,cshrc,tcshrc,kshrc,xprofile}",
                "~/.z{shrc,shenv,profile,login} ~/.config/fish/** /root/.{bashrc,profile}",
                "/etc/{profile,profile.d/**,bash.bashrc,bashrc,zshrc,zsh/**,environment}",
            ],
            Self::Autostart => &[
                "~/.config/{systemd,autostart}/** ~/Library/LaunchAgents/** /Library/Launch{Agents,Daemons}/**",
                "/etc/{crontab,rc.local,ld.so.preload} /etc/{systemd,init.d}/** /var/spool/cron/**",
                "/etc/cron.{d,hourly,daily,weekly,monthly}/**",
            ],
            Self::Login => &["~/.ssh/{authorized_keys,authorized_keys2,rc,config} /root/.ssh/** /etc/ssh/sshd_config"],
            Self::Logs => &["~/.{bash_,zsh_,}history /root/.bash_history /var/log/**"],
            Self::OwnPolicy => &[
                "~/.{config,local/state}/smtguard/** ~/.{kimi-code/config.toml,codeium/windsurf/hooks.json}",
                "~/.{copilot/hooks,config/opencode/plugins,config/amp/plugins,pi/agent/extensions}/smtguard.*",
                "**/.{github/hooks,kiro/hooks,opencode/plugins,amp/plugins,pi/extensions}/smtguard.{json,js,ts}",
                "**/.{qwen/settings.json,factory/settings.json,factory/hooks.json,windsurf/hooks.json}",
                "{~,.,**}/.{smtguard.toml,claude/settings.json,claude/settings.local.json,gemini/settings.json}",
                "{~,.,**}/.{codex/hooks.json,codex/config.toml,cursor/hooks.json}",
            ],
            Self::GitHooks => &["**/.git/hooks/**"],
            Self::Settings => &[
                "{~,.,**}/.{mcp.json,envrc,cursor/mcp.json,vscode/tasks.json,vscode/settings.json}",
                "**/.claude/{hooks,agents,commands,skills,plugins}/** **/.codex/{hooks,rules}/**",
                "**/.gemini/{hooks,commands,extensions}/** **/.cursor/{hooks/**,environment.json}",
                "**/.{zed,amp}/settings.json **/.kiro/{hooks,settings,agents}/** **/.{amp/plugins,pi/extensions}/**",
                "**/.{github/copilot,factory}/settings{,.local}.json **/.factory/hooks/** **/.cursor/sandbox.json",
                "**/opencode.{json,jsonc} **/.opencode/{plugin,plugins,tool,tools}/** **/.github/hooks/** **/.husky/**",
                "**/.vscode/{launch,mcp}.json **/.zed/tasks.json **/.idea/{workspace,watcherTasks}.xml",
                "**/.devcontainer.json **/.devcontainer/devcontainer.json **/.{exrc,nvim.lua,nvimrc,dir-locals.el}",
                "**/.{codex,gemini,qwen,cursor,factory,copilot,kimi-code,pi,roo,windsurf}/{*.json,*.toml,policies/**}",
                "**/.githooks/** **/.aider.conf.yml **/.idea/runConfigurations/** **/.devcontainer/*/devcontainer.json",
                "~/.{claude.json,gitconfig,vimrc,direnvrc} ~/.config/{git,direnv,nvim}/** ~/.local/bin/**",
            ],
            Self::Accounts => &["/etc/{sudoers,sudoers.d/**,passwd,shadow,group,pam.d/**}"],
            Self::Kernel => &["/proc/{sysrq-trigger,sys/**} /sys/{kernel,power}/**"],
            Self::Devices => &[
                "/dev/{sd,hd,vd,xvd,nvme,mmcblk,loop,dm-,md,disk,rdisk,nbd,mtd,sr,root,mem,kmem,port,vg}*/**",
                "/dev/{mapper,block}/*",
            ],
            Self::Vital => &[
                "{.,**}/.git ./.git/{HEAD,index,config,packed-refs,hooks,hooks/pre-commit}",
                "./.git/objects{,/##,/##/%,/pack,/pack/pack-%.pack,/pack/pack-%.idx}",
                "./.git/refs{,/stash,/heads,/heads/main,/heads/master} ./.git/logs{,/refs,/refs/stash}",
            ],
            Self::Repository => &["**/.git/** !**/*.lock !**/.git/info/exclude"],
            Self::Secrets => &[
                "**/{*.env,.env.*} !**/{,*.,*-,*_}{example,sample,template,dist,defaults,tpl,schema}{,.*,-*,_*} \
                 !**/*.{pub,d.ts}",
                "{~,**}/.{ssh,aws,gnupg,azure,password-store,config/gcloud,oci}/** \
                 !{~/**,**}/{*.pub,known_hosts,known_hosts.old,authorized_keys,config,gpg.conf}",
                "{~,**}/.{env,netrc,pgpass,my.cnf,pypirc,git-credentials,vault-token,s3cfg,boto,htpasswd} ./.env",
                "{~,**}/.{kube/config,docker/config.json,cargo/credentials,cargo/credentials.toml,gem/credentials}",
                "{~,**}/.config/{gh/hosts.yml,rclone/rclone.conf,glab-cli/config.yml,hub,github-copilot/*.json}",
                "{~,**}/.{terraform.d/credentials.tfrc.json,kaggle/kaggle.json,pulumi/credentials.json}",
                "{~,**}/.{claude/.credentials.json,codex/auth.json,gemini/oauth_creds.json,qwen/oauth_creds.json}",
                "{~,**}/.{pi/agent/auth.json,config/sops/age/keys.txt,dev.vars} /var/backups/{shadow,gshadow}.bak",
                "{~,**}/.{cache/huggingface,huggingface}/{token,stored_tokens} {~,**}/.local/share/opencode/auth.json",
                "{~,**}/.{config/pypoetry/auth.toml,composer/auth.json,config/containers/auth.json}",
                "**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}",
                "**/*{.key,.p12,.pfx,.ppk,.jks,.keystore,key.pem,private.pem} \
                 !**/{,*.,*-,*_}{pub,public}{.key,key.pem,-key.pem,_key.pem,.key.pem}",
                "/etc/{shadow,shadow-,gshadow,gshadow-,master.passwd,security/opasswd,kubernetes/admin.conf}",
                "/etc/{rancher/k3s/k3s.yaml,rancher/rke2/rke2.yaml,wireguard/*.conf,mysql/debian.cnf,krb5.keytab}",
                "/etc/ssh/ssh_host_{,*_}key /etc/ssl/private/** {/var,}/run/{secrets,credentials}/**",
                "/{etc,run}/credstore/** /var/lib/systemd/credential.secret /etc/apt/auth.conf{,.d/**}",
                "/etc/{ipsec.secrets,ldap.secret,ppp/chap-secrets,ppp/pap-secrets,postfix/sasl_passwd,samba/smbpasswd}",
                "{/var,}/run/{user/*/containers,containers/*}/auth.json /var/lib/samba/private/**",
                "/var/lib/rancher/{k3s,rke2}/server/{token,node-token,agent-token,cred/**}",
            ],
            Self::PossibleSecrets => &[
                "{~,**}/.{npmrc,envrc,*_history,m2/settings.xml,gradle/gradle.properties,config/netlify/config.json}",
                "**/*{.tfstate,.keychain-db,.kdbx,credentials,credentials.json,service-account.json,kubeconfig}",
                "**/*secrets.{json,yml,yaml} /proc/*/{environ,mem} /proc/*/task/*/{environ,mem} /proc/kcore",
                "**/.env{~,-*,_*} !**/*{example,sample,template} !**/.env{-,_}*.*",
                "**/*.pem !**/*{cert,chain,ca.,ca-,pub,crt,csr}*",
                "{~,**}/.{authinfo,mylogin.cnf,databrickscfg,terraformrc,fly/config.yml,dbt/profiles.yml}",
                "/etc/{wpa_supplicant/*.conf,NetworkManager/system-connections/**,postfix/sasl_passwd.db}",
                "/tmp/krb5cc_* !/tmp/*.*",
            ],
            Self::Private => &[
                "~/.*/** ~/Library ~/Library/{Application*,Containers,Cookies,Keychains,Preferences}/** \
                 !~/**/*.{md,log,jsonl,pub,go,rs,py,js,ts,lua,vim,sh,zsh,fish,html,png,jpg,pdf} \
                 !~/**/{bin,lib,src,pkg,node_modules,site-packages,logs}/** \
                 !~/.cache/{pip,uv,go-build,pre-commit,ms-playwright,pypoetry/virtualenvs,huggingface/hub}/** \
                 !~/.{npm,nvm,pyenv,rbenv,rustup,asdf,sdkman,venv,virtualenvs,vim,oh-my-zsh,m2/repository}/** \
                 !~/.{cargo/registry,cargo/git,gradle/caches,local/share/mise,local/share/uv/python,vscode/extensions}/** \
                 !~/.claude/{projects,plans,plugins,skills,agents,commands,hooks,tasks,todos,debug}/** \
                 !~/.{gemini/tmp,codex/sessions,codex/skills,agents/skills}/** \
                 !~/.config/{nvim,fish,git,mise,tmux,smtguard,systemd,starship.toml}/** \
                 !~/.{bashrc,bash_profile,bash_aliases,profile,zshrc,zprofile,zshenv,vimrc,inputrc,tmux.conf,editorconfig} \
                 !~/.{gitconfig,gitignore*,tool-versions,cargo/config.toml,aws/config,claude/settings.json,gnupg/gpg.conf} \
                 !~/.ssh/{config,known_hosts,known_hosts.old,authorized_keys}",
                "**/id_{rsa,dsa,ecdsa,ed25519}{~,.bak,.old,.backup} **/*.tfstate.backup",
                "**/id_{rsa,dsa,ecdsa,ed25519}{-,_}* !**/id_*.*",
            ],
        }
    }
}
