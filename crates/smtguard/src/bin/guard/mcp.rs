//! `guard mcp`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Let calls name files under this folder. Without one, artifacts must be inline
    #[arg(long = "root", value_name = "DIR")]
    roots: Vec<PathBuf>,
    /// How many checks run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        use rmcp::ServiceExt;
        let server = smtguard::mcp::Server::new(self.roots, self.jobs)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let served =
            runtime.block_on(async { anyhow::Ok(server.serve(rmcp::transport::stdio()).await?.waiting().await?) });
        // A read of standard input cannot be cancelled, so it must not be waited for.
        runtime.shutdown_background();
        served.map(|_| ExitCode::SUCCESS)
    }
}
