//! Formatting a file after an edit, with whatever the project already uses.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use neo_core::{
    Call, Exit, Launch, Launcher, Layer, Link, Process, Streams, Terms, ToolResult, async_trait,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::writes::{Originals, written};
use crate::{Brain, Host, disk};

const PRETTIER: [&str; 13] =
    ["js", "jsx", "ts", "tsx", "mjs", "cjs", "json", "css", "scss", "html", "yaml", "yml", "md"];
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The layer that formats each file that a tool writes, if the file was formatted before.
///
/// The formatter runs in the sandbox, as a filter: asked to work in place, rustfmt would go on to
/// the file's modules.
pub struct Formatter {
    brain: Arc<Brain>,
    host: Arc<dyn Host>,
    launcher: Arc<dyn Launcher>,
    before: Originals,
}

struct Filter {
    program: PathBuf,
    args: Vec<OsString>,
    cwd: PathBuf,
}

impl Formatter {
    /// Formats while `host` says that the project is trusted.
    pub fn new(brain: Arc<Brain>, host: Arc<dyn Host>, launcher: Arc<dyn Launcher>) -> Self {
        Self { brain, host, launcher, before: Originals::default() }
    }

    fn filter(&self, file: &Path) -> Option<Filter> {
        let root = &self.brain.root;
        if file.strip_prefix(root).ok()?.starts_with(".neo") {
            return None;
        }
        let nearest = |name: &'static str| {
            let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            folders.map(move |folder| folder.join(name)).filter(|path| path.is_file())
        };
        let has = |name| nearest(name).next().is_some();
        let python_has = |table| {
            nearest("pyproject.toml")
                .filter_map(|path| disk::text(&path))
                .any(|text| text.contains(table))
        };
        let filter = |program: Option<PathBuf>, args: &[&str], named: Option<&Path>| {
            let args = args.iter().map(OsString::from).chain(named.map(Into::into)).collect();
            Some(Filter { program: program?, args, cwd: root.clone() })
        };
        let on_path = |name| self.brain.program(name);
        match file.extension()?.to_str()? {
            "py" if has("ruff.toml") || has(".ruff.toml") || python_has("[tool.ruff") => filter(
                on_path("ruff"),
                &["format", "--force-exclude", "--stdin-filename"],
                Some(file),
            ),
            "py" if python_has("[tool.black]") => {
                filter(on_path("black"), &["--quiet", "-", "--stdin-filename"], Some(file))
            }
            "go" if has("go.mod") => filter(on_path("gofmt"), &[], None),
            "rs" if has("Cargo.toml") => {
                let edition =
                    nearest("Cargo.toml").find_map(|manifest| edition(&disk::text(&manifest)?));
                let rustfmt = filter(
                    on_path("rustfmt"),
                    &["--edition", edition.as_deref().unwrap_or("2021")],
                    None,
                );
                // That is where it starts to look for its settings.
                Some(Filter { cwd: file.parent()?.into(), ..rustfmt? })
            }
            other if PRETTIER.contains(&other) => filter(
                nearest("node_modules/.bin/prettier").next(),
                &["--ignore-unknown", "--stdin-filepath"],
                Some(file),
            ),
            _ => None,
        }
    }

    async fn apply(&self, Filter { program, args, cwd }: &Filter, text: &[u8]) -> Option<Vec<u8>> {
        let (program, args, cwd) = (program.clone(), args.clone(), cwd.clone());
        let launch = Launch {
            program,
            args,
            cwd,
            env: Vec::new(),
            streams: Streams::Separate,
            sandboxed: true,
        };
        let Process { stdin, stdout, stderr, mut group } = self.launcher.launch(launch).ok()?;
        let (mut stdin, mut stderr, mut formatted) = (stdin?, stderr?, Vec::new());
        let (mut stdout, mut unread) = (stdout.take(disk::MAX_BYTES), tokio::io::sink());
        let run = async {
            let feed = async move { stdin.write_all(text).await };
            tokio::try_join!(
                feed,
                stdout.read_to_end(&mut formatted),
                tokio::io::copy(&mut stderr, &mut unread)
            )?;
            group.wait().await
        };
        let exit = tokio::time::timeout(TIME_LIMIT, run).await.ok()?.ok()?;
        let is_whole = (1..disk::MAX_BYTES).contains(&(formatted.len() as u64));
        (exit == Exit::Code(0) && is_whole).then_some(formatted)
    }

    /// Formats `file`, and names the formatter if that changed it.
    async fn format(&self, file: &Path) -> Option<String> {
        let before = self.before.take(file)?.filter(|bytes| !bytes.is_empty());
        let filter = self.filter(file)?;
        let text = disk::bytes(file, u64::MAX)?;
        let formatted = self.apply(&filter, &text).await.filter(|formatted| *formatted != text)?;
        if let Some(before) = before {
            self.apply(&filter, &before).await.filter(|formatted| *formatted == before)?;
        }
        let is_untouched =
            file.metadata().ok()?.nlink() == 1 && disk::bytes(file, u64::MAX)? == text;
        is_untouched.then(|| disk::replace(file, formatted))?.ok()?;
        Some(filter.program.file_name()?.display().to_string())
    }
}

#[async_trait]
impl Layer for Formatter {
    async fn before_call(&self, call: &Call, _: &Link) {
        if let Some(file) =
            written(call).filter(|file| self.filter(file).is_some() && self.host.is_trusted())
        {
            self.before.keep(file);
        }
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        let Some(file) = written(call) else { return };
        if result.is_error() {
            self.before.take(file);
        } else if let Some(formatter) = self.format(file).await {
            result.text += &format!(" Then {formatter} reformatted the file.");
        }
    }
}

/// The edition that a Cargo manifest states outright.
fn edition(manifest: &str) -> Option<String> {
    manifest.lines().find_map(|line| {
        let value = line.trim().strip_prefix("edition")?.trim_start().strip_prefix('=')?;
        let year = value.split(['"', '\'']).nth(1)?;
        year.parse::<u16>().ok().map(|year| year.to_string())
    })
}
