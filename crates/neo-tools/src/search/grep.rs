//! `grep`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use neo_core::text::count;
use neo_core::{BoxError, Plan, Tool, ToolContext, ToolResult, async_trait};
use neo_workspace::excerpt::around;
use neo_workspace::threads::try_blocking;
use neo_workspace::{Workspace, split_glob};
use schemars::JsonSchema;
use serde::Deserialize;

use super::listing::{Listing, Row};
use super::walk::{Pattern, Walk};
use crate::disk::Trail;
use crate::{PAGE_BYTES, disk};

const MAX_CONTEXT_LINES: usize = 100;
const MAX_SHOWN_LINE_BYTES: usize = 1000;
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

pub(crate) struct Grep {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    pattern: String,
    /// File or directory
    path: Option<String>,
    /// Only files like this, e.g. *.{ts,tsx}
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// List file names only
    files_only: Option<bool>,
    context_lines: Option<usize>,
    max_matches: Option<usize>,
}

#[async_trait]
impl Tool for Grep {
    type Input = Input;

    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        let (scope, _) = narrow(&self.workspace, input)?;
        Ok(super::plan("grep", format!("\"{}\"", input.pattern), input.path.as_deref(), scope))
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let scope = disk::approved_path(context)?;
        let (workspace, context) = (self.workspace.clone(), context.clone());
        try_blocking(move || Ok(Search::new(&workspace, &scope, &input, &context)?.run())).await
    }
}

/// A glob, and whether files must match it or must not.
type Filter = (Pattern, bool);

/// The file or folder to search, and which of its files.
fn narrow(workspace: &Workspace, input: &Input) -> Result<(PathBuf, Option<Filter>), BoxError> {
    let path = input.path.as_deref();
    let scope = super::scope(workspace, path)?;
    let Some(glob) = input.glob.as_deref().filter(|glob| !glob.is_empty() && scope.is_dir()) else {
        return Ok((scope, None));
    };
    let (glob, wanted) = glob.strip_prefix('!').map_or((glob, true), |glob| (glob, false));
    let is_list = glob.contains(',') && !glob.contains('{');
    let glob = if is_list { &format!("{{{}}}", glob.replace(", ", ",")) } else { glob };
    if wanted && let Some((folder, rest)) = super::named_folder(workspace, path, glob)? {
        let pattern = Pattern::new(rest, &[&folder])?;
        return Ok((folder, Some((pattern, true))));
    }
    let glob = glob.trim_end_matches('/');
    let anywhere = if glob.contains('/') { "" } else { "**/" };
    // A folder stands for its files, but `*.js` does not mean all of `next.js/`.
    let inside = if wanted && !split_glob(glob).1.is_empty() { "" } else { "{,/**}" };
    let bases = [&scope, workspace.cwd(), workspace.root()];
    let pattern = Pattern::new(&format!("{anywhere}{glob}{inside}"), &bases)?;
    Ok((scope, Some((pattern, wanted))))
}

struct Search<'a> {
    workspace: &'a Workspace,
    scope: &'a Path,
    context: &'a ToolContext,
    regex: RegexMatcher,
    filter: Option<Filter>,
    files_only: bool,
    context_lines: usize,
    max_matches: usize,
    listing: Listing,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    matches: AtomicUsize,
    files: AtomicUsize,
    hidden: AtomicUsize,
    binary: AtomicUsize,
    failed: AtomicUsize,
}

impl<'a> Search<'a> {
    fn new(
        workspace: &'a Workspace,
        scope: &'a Path,
        input: &Input,
        context: &'a ToolContext,
    ) -> Result<Self, BoxError> {
        let regex = RegexMatcherBuilder::new()
            .case_insensitive(input.ignore_case.unwrap_or(false))
            .multi_line(true)
            .crlf(true)
            .build(&input.pattern)
            .map_err(|error| format!("Invalid pattern: {error}"))?;
        let max_matches = super::max_matches(input.max_matches);
        Ok(Self {
            workspace,
            scope,
            context,
            regex,
            filter: narrow(workspace, input)?.1,
            files_only: input.files_only.unwrap_or(false),
            context_lines: input.context_lines.unwrap_or(0).min(MAX_CONTEXT_LINES),
            max_matches,
            listing: Listing::new(max_matches),
            tally: Tally::default(),
        })
    }

    fn run(self) -> ToolResult {
        let Self { workspace, scope, context: ToolContext { link, .. }, .. } = self;
        let trouble = Walk { workspace, scope, max_depth: None, link }.run(|| {
            let searcher = SearcherBuilder::new()
                .line_terminator(LineTerminator::crlf())
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_LINE_BYTES))
                .before_context(self.context_lines)
                .after_context(self.context_lines)
                .build();
            let mut worker = Worker {
                search: &self,
                regex: self.regex.clone(),
                searcher,
                trail: Trail::default(),
            };
            move |entry| worker.visit(entry)
        });

        let (text, shown) = self.listing.finish(self.context_lines as u64);
        let Tally { matches, files, hidden, binary, failed } = self.tally;
        let (total, in_files) = (matches.into_inner(), count(files.into_inner(), "file", "files"));
        let summary = match total {
            0 => "no matches".to_owned(),
            _ if self.files_only => in_files,
            _ => format!("{} in {in_files}", count(total, "match", "matches")),
        };
        let mut notes = Vec::new();
        let skipped = |number: AtomicUsize, why: &str| {
            let number = number.into_inner();
            (number > 0).then(|| format!("Skipped {} {why}.", count(number, "file", "files")))
        };
        if total == 0 {
            notes.push("No matches.".to_owned());
            notes.extend(scope.is_dir().then(|| super::IGNORED_NOTE.to_owned()));
            notes.extend(skipped(binary, "with binary content"));
        } else if shown < total {
            notes.push(super::cut_note(shown, &summary));
        }
        notes.extend(skipped(hidden, "that the user's rules do not let you read"));
        notes.extend(skipped(failed, "that could not be read or had a line over 64 MiB"));
        notes.extend(trouble);
        super::result(text, notes, summary, link)
    }
}

/// One thread's share of a search.
struct Worker<'a> {
    search: &'a Search<'a>,
    regex: RegexMatcher,
    searcher: Searcher,
    trail: Trail,
}

impl Worker<'_> {
    fn visit(&mut self, entry: &DirEntry) {
        let (search, path) = (self.search, entry.path());
        let filter = search.filter.as_ref().filter(|_| entry.depth() > 0);
        if !entry.file_type().is_some_and(|kind| kind.is_file())
            || filter.is_some_and(|(pattern, wanted)| pattern.matches(path) != *wanted)
        {
            return;
        }
        if search.context.terms.hides(path) {
            search.tally.hidden.fetch_add(1, Relaxed);
        } else if self.search_file(path).is_err() {
            search.tally.failed.fetch_add(1, Relaxed);
        }
    }

    fn search_file(&mut self, path: &Path) -> io::Result<()> {
        let (search, file) = (self.search, self.trail.open(path)?);
        let mut found =
            Found { search, path, rows: Vec::new(), bytes: 0, matches: 0, binary: false };
        self.searcher.search_file(&self.regex, &file, &mut found)?;
        if found.binary {
            search.tally.binary.fetch_add(1, Relaxed);
        } else if found.matches > 0 {
            search.tally.matches.fetch_add(found.matches, Relaxed);
            search.tally.files.fetch_add(1, Relaxed);
            if search.files_only {
                search.listing.offer_file(path, search.workspace);
            } else {
                search.listing.offer(path, found.rows);
            }
        }
        Ok(())
    }
}

/// What one file holds. Past what could be shown, matches are only counted.
struct Found<'a> {
    search: &'a Search<'a>,
    path: &'a Path,
    rows: Vec<(u64, Row)>,
    bytes: usize,
    matches: usize,
    binary: bool,
}

impl Found<'_> {
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        let Search { workspace, regex, listing, max_matches, .. } = self.search;
        if self.matches > *max_matches || self.bytes > PAGE_BYTES {
            return;
        }
        if self.rows.is_empty() {
            if !listing.wants(self.path) {
                self.bytes = usize::MAX;
                return;
            }
            self.rows.push((0, Row { text: workspace.show(self.path), is_match: false }));
        }
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let is_long = line.len() > MAX_SHOWN_LINE_BYTES;
        let focus = is_long.then(|| regex.find(line).ok()?).flatten().map(|found| found.start());
        let shown = around(line, focus.unwrap_or(0), MAX_SHOWN_LINE_BYTES);
        let number = number.unwrap_or_default();
        let text = format!("{number}{}{shown}", if is_match { ':' } else { '-' });
        self.bytes += text.len() + 1;
        self.rows.push((number, Row { text, is_match }));
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if !self.search.files_only {
            self.add(found.line_number(), found.bytes(), true);
        }
        self.matches += 1;
        Ok(!self.search.files_only)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.add(line.line_number(), line.bytes(), false);
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.binary = true;
        Ok(false)
    }
}
