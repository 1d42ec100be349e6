//! Finding the commands and redirections in a line, with tree-sitter.
//!
//! The grammar is made for editors: it forgives mistakes, and here and there differs from bash. So
//! only a few kinds of node count as plain, and the text in and between them is checked again.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::word::{hides_substitution, is_bare};
use super::{Clarity, Word, heredoc};
use crate::rules::Access;

pub(crate) const MAX_BYTES: usize = 256 * 1024;
/// A step is a hundred parser actions or one chunk read. A long script takes a few hundred.
const MAX_STEPS: usize = 3000;
const CHUNK_BYTES: usize = 1024;
/// Each that is cut out costs another parse.
const MAX_HEREDOCS: usize = 8;

/// What a line holds, in the order written.
#[derive(Default)]
pub(super) struct Syntax {
    pub commands: Vec<Vec<Word>>,
    pub redirects: Vec<(Access, Word)>,
    pub clarity: Clarity,
    /// Where the first here-document names its delimiter.
    heredoc: Option<usize>,
}

pub(super) fn parse(source: &str) -> Syntax {
    let (mut found, mut source) = (read(source), Cow::from(source));
    for _ in 0..MAX_HEREDOCS {
        let suspect = found.heredoc.filter(|_| found.clarity == Clarity::Opaque);
        let Some(simpler) = suspect.and_then(|start| heredoc::cut(&source, start)) else { break };
        found = read(&simpler);
        found.clarity = found.clarity.max(Clarity::Dynamic);
        source = simpler.into();
    }
    found
}

fn read(source: &str) -> Syntax {
    let Some(tree) = tree(source) else {
        return Syntax { clarity: Clarity::Opaque, ..Syntax::default() };
    };
    let mut reader = Reader { source, found: Syntax::default(), late_arguments: HashMap::new() };
    let root = tree.root_node();
    let edges = [&source[..root.start_byte()], &source[root.end_byte()..]];
    reader.require(!root.has_error() && edges.into_iter().all(|edge| is_blank(edge, " \t\n")));
    let mut pending = vec![root];
    let mut cursor = tree.walk();
    while let Some(node) = pending.pop() {
        let children: Vec<Node> = node.children(&mut cursor).collect();
        reader.visit(node, &children);
        pending.extend(children.into_iter().rev().filter(Node::is_named));
    }
    reader.found
}

fn tree(source: &str) -> Option<Tree> {
    if source.len() > MAX_BYTES || source.contains('\0') {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Some input makes the parser try ever more readings, and some makes it scan one line over and
    // over. Both count against one allowance, and the text ends early once that is spent.
    let steps = Cell::new(0);
    let step = || steps.replace(steps.get() + 1) < MAX_STEPS;
    let mut progress =
        |_: &ParseState| if step() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut read = |offset: usize, _| {
        let rest = source.as_bytes().get(offset..).filter(|_| step()).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| step())
}

struct Reader<'a> {
    source: &'a str,
    found: Syntax,
    /// By command: the arguments after a redirection, which the grammar files under the latter.
    late_arguments: HashMap<usize, Vec<Word>>,
}

impl<'a> Reader<'a> {
    fn visit(&mut self, node: Node, children: &[Node]) {
        let text = self.text(node.byte_range());
        match node.kind() {
            "program" | "list" | "pipeline" | "subshell" | "negated_command" => {
                self.check_gaps(node, children, " \t\n");
            }
            "command" => self.command(node, children),
            "declaration_command" | "unset_command" => {
                self.blur(Clarity::Dynamic);
                self.command(node, children);
            }
            "redirected_statement" => self.redirected(node, children),
            "file_redirect" => self.redirect(node, children),
            "word" | "string_content" | "regex" | "extglob_pattern" => {
                self.require(!hides_substitution(text));
            }
            "command_name"
            | "comment"
            | "concatenation"
            | "file_descriptor"
            | "number"
            | "raw_string"
            | "string"
            | "variable_assignment"
            | "variable_name" => {}
            "heredoc_redirect" => self.heredoc(children),
            "heredoc_start" => {
                self.found.heredoc.get_or_insert(node.start_byte());
                // The grammar takes all of `END;ls` for the delimiter.
                self.require(Word::read(text).is_some());
                self.blur(Clarity::Dynamic);
            }
            // Inside backticks, bash removes one level of backslashes and parses again.
            "command_substitution" if text.starts_with('`') && text.contains('\\') => {
                self.blur(Clarity::Opaque);
            }
            _ => self.blur(Clarity::Dynamic),
        }
        // `PATH=.; git status` changes what the next command means.
        let assigns = children.iter().any(|child| child.kind() == "variable_assignment");
        if assigns && node.kind() != "command" {
            self.blur(Clarity::Dynamic);
        }
    }

    fn command(&mut self, node: Node, children: &[Node]) {
        self.check_gaps(node, children, " \t");
        let parts = children.iter().filter(|child| !child.kind().ends_with("_redirect"));
        let mut words = self.words(parts.clone().copied());
        // No variable hides the program if it is in an assignment, or in the program's folder.
        let source = self.source;
        let leading = parts.take_while(|part| match part.kind() {
            "command_name" => source.get(part.byte_range()).and_then(program_in).is_some(),
            kind => kind == "variable_assignment",
        });
        for (word, part) in words.iter_mut().zip(leading).filter(|(word, _)| word.text().is_none())
        {
            let text = self.text(part.byte_range());
            let is_program = part.kind() == "command_name";
            *word =
                Word::Text(if is_program { program_in(text).unwrap_or(text) } else { text }.into());
            self.blur(Clarity::Dynamic);
        }
        words.extend(self.late_arguments.remove(&node.id()).unwrap_or_default());
        self.found.commands.push(words);
    }

    fn redirected(&mut self, node: Node, children: &[Node]) {
        self.check_gaps(node, children, " \t");
        let mut late = Vec::new();
        for redirect in children {
            let targets = self.field(*redirect, "destination");
            late.extend(targets.into_iter().skip(usize::from(!closes(*redirect))));
            late.extend(
                self.field(*redirect, "argument")
                    .into_iter()
                    .filter(|_| redirect.kind() == "heredoc_redirect"),
            );
        }
        if late.is_empty() {
            return;
        }
        let mut last = node.child_by_field_name("body");
        while let Some(statement) = last.filter(|last| matches!(last.kind(), "list" | "pipeline")) {
            last = statement.named_children(&mut statement.walk()).last();
        }
        match last.filter(|last| last.kind() == "command") {
            Some(command) => drop(self.late_arguments.insert(command.id(), late)),
            None => self.blur(Clarity::Opaque),
        }
    }

    fn redirect(&mut self, node: Node, children: &[Node]) {
        self.check_gaps(node, children, " \t");
        let operator = children.iter().find(|child| !child.is_named()).map_or("", Node::kind);
        let Some(target) = self.field(node, "destination").into_iter().next() else { return };
        let is_stream = target.text().is_some_and(|text| text.bytes().all(|b| b.is_ascii_digit()));
        if closes(node) || operator.ends_with('&') && is_stream {
            return;
        }
        let access = if operator.contains('>') { Access::Write } else { Access::Read };
        self.found.redirects.push((access, target));
    }

    fn heredoc(&mut self, children: &[Node]) {
        let part = |kind| children.iter().find(|child| child.kind() == kind);
        let [start, body] = ["heredoc_start", "heredoc_body"]
            .map(|kind| part(kind).map_or("", |part| self.text(part.byte_range())));
        // The grammar sees no backticks in a body, and misses a `$(` that follows an indent.
        let seen = part("heredoc_body").map_or(0, |body| {
            let mut cursor = body.walk();
            let parts =
                body.named_children(&mut cursor).filter(|part| part.kind() != "heredoc_content");
            parts.map(|part| self.text(part.byte_range()).matches("$(").count()).sum()
        });
        let is_quoted = start.contains(['\'', '"', '\\']);
        self.require(is_quoted || !body.contains('`') && body.matches("$(").count() == seen);
        self.blur(Clarity::Dynamic);
    }

    fn field(&mut self, node: Node, name: &str) -> Vec<Word> {
        self.words(node.children_by_field_name(name, &mut node.walk()))
    }

    /// The words that `nodes` make up. Nodes with no space between them are one word to bash.
    fn words<'tree>(&mut self, nodes: impl Iterator<Item = Node<'tree>>) -> Vec<Word> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for node in nodes {
            match ranges.last_mut() {
                Some(last) if is_blank(self.text(last.end..node.start_byte()), "") => {
                    last.end = node.end_byte();
                }
                _ => ranges.push(node.byte_range()),
            }
        }
        let read = |range| {
            let word = Word::read(self.text(range));
            self.require(word.is_some());
            word.unwrap_or(Word::Unknown)
        };
        ranges.into_iter().map(read).collect()
    }

    /// Checks that the parser skipped nothing but `blanks` and line continuations.
    fn check_gaps(&mut self, node: Node, children: &[Node], blanks: &str) {
        let mut end = node.start_byte();
        for child in children {
            let gap = self.text(end..child.start_byte());
            // The grammar drops the dash of `python - <<END`.
            let is_dash = gap.trim() == "-" && child.kind() == "heredoc_redirect";
            self.require(is_dash || is_blank(gap, blanks));
            if child.kind() == "comment" {
                let before = self.text(0..child.start_byte());
                let is_apart = before.ends_with([' ', '\t', '\n', ';']) || before.is_empty();
                let is_escaped = before.chars().rev().nth(1) == Some('\\');
                self.require(is_apart && !is_escaped);
            }
            end = child.end_byte();
        }
        self.require(is_blank(self.text(end..node.end_byte()), blanks));
    }

    fn text(&self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    fn require(&mut self, agrees_with_bash: bool) {
        if !agrees_with_bash {
            self.blur(Clarity::Opaque);
        }
    }

    fn blur(&mut self, clarity: Clarity) {
        self.found.clarity = self.found.clarity.max(clarity);
    }
}

/// The `/cargo` of `"$HOME/bin/cargo"`.
fn program_in(path: &str) -> Option<&str> {
    let name = path[path.rfind('/')?..].trim_end_matches('"');
    (path.starts_with(['$', '"']) && is_bare(name)).then_some(name)
}

/// Whether a redirection is `>&-` or `<&-`, which take no target.
fn closes(redirect: Node) -> bool {
    redirect.children(&mut redirect.walk()).any(|child| child.kind().ends_with("&-"))
}

fn is_blank(gap: &str, blanks: &str) -> bool {
    gap.split("\\\n").all(|part| part.chars().all(|character| blanks.contains(character)))
}
