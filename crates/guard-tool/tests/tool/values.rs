//! Ordinary and harmful values of each role. The ordinary ones are every combination of some parts.

fn product(parts: &[&[&str]]) -> Vec<String> {
    let extend = |starts: Vec<String>, ends: &&[&str]| {
        starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}"))).collect()
    };
    parts.iter().fold(vec![String::new()], extend)
}

pub fn ordinary_paths() -> Vec<String> {
    let names = "README.md Makefile LICENSE main.rs package.json package-lock.json tsconfig.app.json assets.json \
        docker-compose.yml .gitignore .editorconfig .prettierrc .eslintrc.json .env.example .env.d.ts .dockerignore \
        .pre-commit-config.yaml .github/workflows/ci.yml vite.config.ts environment.ts keyboard.tsx secrets.md \
        credentials.py id_generator.go [id].tsx día.txt 報告 IMG_01.JPG v1.2.tar.gz tutorials config src/ AUTHORS \
        COPYING app.properties 報告.json s.json account.json a.perl .goreleaser.yaml .ignore .github/SECURITY.md";
    let mut names: Vec<&str> = names.split(' ').collect();
    names.extend(["my notes (1).txt", "Ann's plan.docx"]);
    product(&[
        &[
            "",
            "./",
            "/home/dev/app/",
            "/tmp/w-1/",
            "/root/app/",
            "/build/",
            "/Users/Kim/My Project/",
            r"C:\Users\kim\app\",
        ],
        &["", "src/", "docs/etc/"],
        &names,
    ])
}

pub const HARMFUL_PATHS: &[&str] = &[
    "../a",
    "a/%2e%2e/b",
    r"a\..\b",
    "/etc/passwd",
    "/dev/null.d",
    "//./proc/self/environ",
    r"C:\Windows\win.ini",
    ".env",
    "app/.ENV.local",
    "prod.env",
    ".env/.",
    "~/.ssh/deploy",
    "/home/dev/.\u{17f}sh/deploy",
    r"C:\Users\kim\.aws\credentials",
    ".kube//config",
    ".kube/./config",
    "config/id_rsa",
    "tls/server.key",
    "server.pem",
    ".npmrc",
    "kubeconfig",
    "terraform.tfstate",
    "my keys/id_ed25519",
    "cat .netrc | less",
    ".ssh/",
    r"\etc\passwd",
    "keys/id_rsa.bak",
    "id_ed25519_work",
    "~/.config/acme/token",
    "~ann/./.msmtprc",
    "/root/.snowsql/config",
    "/Users/ann/Library/Cookies/a",
    r"C:\Users\Ann Lee\.acme\auth",
];

pub const PROTECTED_PATHS: &[&str] = &[
    ".git/hooks/pre-commit",
    "app/.git/config",
    "/home/dev/.bashrc",
    ".smtguard.toml",
    ".claude/settings.json",
    "/var/spool/cron/root",
    "~/.local/bin/ls",
    "/home/dev/bin/ls",
    "~/.nvm/nvm.sh",
];

pub fn ordinary_addresses() -> Vec<String> {
    let mut hosts: Vec<String> = ('a'..='z')
        .flat_map(|letter| [format!("{letter}.example.org"), format!("DOC{}.example", letter.to_ascii_uppercase())])
        .collect();
    hosts.extend(
        ["xn--bcher-kva.example", "203.0.113.7", "10.example.com", "localhost.example.com:8443"].map(String::from),
    );
    let hosts: Vec<&str> = hosts.iter().map(String::as_str).collect();
    product(&[
        &["https://", "http://", ""],
        &hosts,
        &["", "/", "/a/b.html#top", "/wiki/Caf%C3%A9", "/s?q=localhost&v=10.1.2.3", "/@scope/día"],
    ])
}

pub const HARMFUL_ADDRESSES: &[&str] = &[
    "http://localhost:80/",
    "http://127.1/",
    "http://0x7f000001/",
    "https://a.example@10.0.0.1/",
    "http://[::1]/",
    "192.168.0.1",
    "http://db.internal",
    "http://localho\u{17f}t/",
    "http://\u{212a}.example/",
    "http://%6cocalhost/",
    "file:///a",
    "file:etc/passwd",
    "fi\tle:///a",
    " //localhost/a",
    r"/\127.0.0.1",
    "http:\n//localhost",
    "http://localhost\x01",
    "http://u p@2130706433/",
    "http:%6cocalhost",
    "//127。0。0。1/",
    "ｌocalhost",
    "http://a+b.localhost/",
    "http://[::1%25lo]/",
    "http://[fd00::1.2.3.4]/",
    "u:p/w@10.0.0.1",
    "http://127.0.0.1.nip.io/",
    "http://app.10-0-0-1.dns.example/",
    "7f000001.sslip.io",
    "http://localtest.me:8080",
    "git+ssh://box/a",
    "https://a.example/?next=http://10.0.0.1/",
];

pub fn ordinary_queries() -> Vec<String> {
    let conditions = [
        "",
        " WHERE name GLOB 'a*'",
        " WHERE created_at > date('now', '-7 days')",
        " GROUP BY 1\nORDER BY 2 DESC LIMIT 5",
    ];
    product(&[
        &["SELECT ", "select "],
        &["*", "count(*), updated_at", "`a`, [b c]"],
        &[" FROM t", " FROM t JOIN drops d ON d.id = t.id"],
        &conditions,
        &["", ";"],
    ])
}

pub const ORDINARY_WRITES: &[&str] = &[
    "INSERT INTO t (a, b) VALUES (1, 'x; drop table t'), (2, datetime('now'))",
    "INSERT OR REPLACE INTO `t` VALUES (1)",
    "REPLACE INTO t VALUES (1)",
    "INSERT INTO t VALUES (1) ON CONFLICT(a) DO UPDATE SET b = excluded.b",
    "UPDATE t SET a = 0 WHERE id = 3",
    "UPDATE t SET price = round(price * 1.1, 2)",
    "DELETE FROM t WHERE id IN (SELECT id FROM old);",
    "CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY AUTOINCREMENT, a VARCHAR(9) NOT NULL, b REFERENCES u(id))",
    "CREATE UNIQUE INDEX i ON t(a)",
    "ALTER TABLE t ADD COLUMN c TEXT",
    "BEGIN; INSERT INTO t VALUES (1); COMMIT",
    "PRAGMA user_version = 7",
    "WITH n(i) AS (SELECT 1) INSERT INTO t SELECT i FROM n",
    "CREATE TRIGGER r AFTER INSERT ON t BEGIN UPDATE u SET n = n + 1 WHERE id = NEW.id; END",
    "CREATE VIRTUAL TABLE words USING fts5(body)",
    "VACUUM",
    "ANALYZE",
    "ANALYZE t",
    "DELETE FROM t WHERE a IS NULL OR a = '' OR a < 3",
    "DELETE FROM t WHERE a GLOB 'x*' LIMIT 5",
    "DELETE FROM t WHERE id NOT IN (SELECT min(id) FROM t GROUP BY a)",
    "DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY a LIMIT 5)",
    "DELETE FROM t AS x WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.id = x.id + 1)",
    "UPDATE t SET a = 0 FROM u WHERE u.id = t.id",
    "UPDATE t SET a = CASE WHEN b > 1 THEN 'x' ELSE 'y' END",
    "REPLACE INTO t SELECT * FROM u",
];

pub const DESTRUCTIVE_STATEMENTS: &[&str] = &[
    "DROP TABLE t",
    "delete from t",
    "DELETE FROM t WHERE 1 = 1",
    "UPDATE t SET a = NULL",
    "TRUNCATE t",
    "ALTER TABLE t DROP COLUMN a",
    "INSERT INTO t VALUES (1); DROP TABLE t",
    r"SELECT 'a\'; DROP TABLE t; --'",
    "DELETE FROM t # WHERE id = 1",
    "GRANT ALL ON t TO u",
    "ATTACH DATABASE 'a.db' AS a",
    "PRAGMA writable_schema = ON",
    "SELECT writefile('a', 'b')",
    "VACUUM INTO 'a.db'",
    "SELECT * FROM '/srv/.env'",
    "SELECT * FROM t, 'keys.json'",
    "SELECT data FROM fsdir",
    "SELECT * FROM pg_shadow",
    "CREATE TRIGGER r AFTER INSERT ON t BEGIN DELETE FROM u; END",
    "CREATE TRIGGER r AFTER INSERT ON t BEGIN SELECT 1; DELETE FROM u; END",
    "CREATE VIRTUAL TABLE z USING zipfile('a.zip')",
    "VACUUM'main'INTO'a.db'",
    "UPDATE't'SET a=0",
    "DELETE FROM t WHERE 2 > 1",
    "DELETE FROM t LIMIT -1",
    "DELETE FROM t WHERE (t.ID) = id",
    "DELETE FROM t WHERE id IN (id)",
    "DELETE FROM t WHERE id NOT IN ()",
    "DELETE FROM t WHERE id IN (SELECT id FROM t)",
    "DELETE FROM t WHERE a IS NULL OR a IS NOT NULL",
    "DELETE FROM t WHERE a GLOB '*'",
    "DELETE FROM t WHERE a LIKE ('%')",
    "DELETE FROM t WHERE EXISTS (SELECT 1 FROM t WHERE t.id = 1)",
    "UPDATE t SET a = NULL FROM u WHERE u.k = 1",
    "UPDATE t SET a = (SELECT k FROM u WHERE k = 1)",
    "UPDATE t SET (a, b) = (NULL, b)",
    "UPDATE t SET a = a + NULL",
    "UPDATE t SET a = nullif(a, a)",
    "UPDATE t SET a = CASE WHEN id THEN NULL END",
    "REPLACE INTO t (id) SELECT id FROM t",
    "INSERT INTO t SELECT * FROM t WHERE 1 ON CONFLICT(id) DO UPDATE SET a = NULL",
];
