//! Syntax colour. Neo colours only keywords, strings and comments, which takes a table of each
//! language's marks and no grammar.

use ratatui_core::style::Style;

use crate::rows::Line;
use crate::theme::{BAD, GOOD, KEYWORD, PLAIN, QUIET, span};

/// A longer line is minified, and is left as it is.
const MAX_LINE_BYTES: usize = 4096;

struct Language {
    names: &'static str,
    keywords: &'static str,
    /// Longer openings come before those that they begin with.
    regions: &'static [Region],
}

/// A string or a comment.
struct Region {
    open: &'static str,
    /// Empty for one that runs to the end of the line.
    close: &'static str,
    style: Style,
    spans_lines: bool,
}

const fn comment(open: &'static str, close: &'static str) -> Region {
    Region { open, close, style: QUIET, spans_lines: !close.is_empty() }
}

const fn string(quote: &'static str) -> Region {
    Region { open: quote, close: quote, style: GOOD, spans_lines: false }
}

const fn long_string(quote: &'static str) -> Region {
    Region { spans_lines: true, ..string(quote) }
}

const SLASHES: Region = comment("//", "");
const STARS: Region = comment("/*", "*/");
const HASH: Region = comment("#", "");
const C_LIKE: &[Region] = &[SLASHES, STARS, long_string("\"\"\""), string("\""), string("'")];
const BACKTICKED: &[Region] = &[SLASHES, STARS, long_string("`"), string("\""), string("'")];
const SCRIPT: &[Region] =
    &[HASH, long_string("\"\"\""), long_string("'''"), string("\""), string("'")];

const LANGUAGES: &[Language] = &[
    Language {
        names: "rust rs",
        keywords: "as async await break const continue crate dyn else enum extern false fn for if \
            impl in let loop match mod move mut pub ref return self Self static struct super trait \
            true type unsafe use where while",
        // A lone `'` begins a lifetime.
        regions: &[SLASHES, STARS, Region { open: "'\"", ..string("'") }, long_string("\"")],
    },
    Language {
        names: "python py python3",
        keywords: "and as assert async await break case class continue def del elif else except \
            False finally for from global if import in is lambda match None nonlocal not or pass \
            raise return True try while with yield",
        regions: SCRIPT,
    },
    Language {
        names: "javascript js jsx mjs cjs typescript ts tsx",
        keywords: "as async await break case catch class const continue default delete do else enum \
            export extends false finally for from function if implements import in instanceof \
            interface let new null of private public readonly return static super switch this \
            throw true try type typeof undefined var void while yield",
        regions: BACKTICKED,
    },
    Language {
        names: "go golang",
        keywords: "break case chan const continue default defer else fallthrough false for func go \
            goto if import interface map nil package range return select struct switch true type \
            var",
        regions: BACKTICKED,
    },
    Language {
        names: "c h cpp c++ cc hpp objc java csharp cs c# dart php zig proto",
        keywords: "abstract auto bool boolean break case catch char class const constexpr continue \
            default define delete do double else enum extends extern false final finally float fn \
            for foreach function if implements import include inline int interface long namespace \
            new null nullptr override package private protected pub public return short sizeof \
            static struct super switch template this throw throws true try typedef typename union \
            unsigned using var virtual void volatile while",
        regions: C_LIKE,
    },
    Language {
        names: "kotlin kt swift scala groovy gradle",
        keywords: "as async await break case catch class continue def else enum extension false for \
            fun func guard if import in init interface is let match nil null object override \
            package private protocol public return self static struct suspend switch this throw \
            throws trait true try val var when while",
        regions: C_LIKE,
    },
    Language {
        names: "sh bash zsh shell console fish make makefile dockerfile docker just",
        keywords: "case do done elif else esac export fi for function if in local return then until \
            while ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM RUN USER WORKDIR",
        regions: SCRIPT,
    },
    Language {
        names: "ruby rb elixir ex exs perl r",
        keywords: "begin case class def defmodule defp do else elsif end ensure false fn for function \
            if in module my nil require rescue return self sub then true unless until use when \
            while yield",
        regions: SCRIPT,
    },
    Language {
        names: "sql postgres postgresql mysql sqlite",
        keywords: "ALTER AND AS BY CASE CREATE DELETE DISTINCT DROP ELSE END FROM GROUP HAVING IN \
            INDEX INSERT INTO IS JOIN KEY LEFT LIMIT NOT NULL ON OR ORDER PRIMARY SELECT SET TABLE \
            THEN UNION UPDATE VALUES WHEN WHERE WITH and as by create delete from group insert into \
            join limit not null on or order select set table update values where with",
        regions: &[comment("--", ""), STARS, string("'")],
    },
    Language {
        names: "lua",
        keywords: "and break do else elseif end false for function if in local nil not or repeat \
            return then true until while",
        regions: &[comment("--[[", "]]"), comment("--", ""), string("\""), string("'")],
    },
    Language {
        names: "toml yaml yml ini hcl tf env",
        keywords: "false null true",
        regions: SCRIPT,
    },
    Language { names: "json jsonc json5 jsonl", keywords: "false null true", regions: C_LIKE },
    Language { names: "css scss less", keywords: "", regions: &[STARS, string("\""), string("'")] },
    Language {
        names: "html xml svg vue svelte",
        keywords: "",
        regions: &[comment("<!--", "-->"), string("\"")],
    },
];

/// Colours the lines of one code block, in order.
#[derive(Clone)]
pub struct Highlighter {
    language: Option<&'static Language>,
    is_diff: bool,
    /// The region that the last line left open.
    inside: Option<&'static Region>,
}

impl Highlighter {
    pub fn new(name: &str) -> Self {
        let name = name.to_lowercase();
        let language = LANGUAGES.iter().find(|language| lists(language.names, &name));
        Self { language, is_diff: lists("diff patch", &name), inside: None }
    }

    pub fn line(&mut self, code: &str) -> Line {
        let Some(language) = self.language.filter(|_| code.len() <= MAX_LINE_BYTES) else {
            let style = match code.chars().next().filter(|_| self.is_diff) {
                Some('+') => GOOD,
                Some('-') => BAD,
                Some('@') => QUIET,
                _ => PLAIN,
            };
            return span(code, style).into();
        };
        let mut line = Line::default();
        let mut at = 0;
        while at < code.len() {
            let (length, style) = self.token(language, &code[..at], &code[at..]);
            let token = &code[at..at + length];
            match line.spans.last_mut() {
                Some(last) if last.style == style => last.content.to_mut().push_str(token),
                _ => line.push_span(span(token, style)),
            }
            at += length;
        }
        line
    }

    /// The length and style of what `rest` begins with.
    fn token(&mut self, language: &'static Language, before: &str, rest: &str) -> (usize, Style) {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let opens = |region: &&Region| {
            rest.starts_with(region.open)
                && match region.open {
                    "#" => before.chars().next_back().is_none_or(char::is_whitespace),
                    "'" => !before.ends_with(is_word) || rest[1..].contains('\''),
                    _ => true,
                }
        };
        let opened =
            || language.regions.iter().find(opens).map(|region| (region, region.open.len()));
        if let Some((region, from)) = self.inside.take().map(|region| (region, 0)).or_else(opened) {
            let end = region.end(&rest[from..]);
            self.inside = (end.is_none() && region.spans_lines).then_some(region);
            return (end.map_or(rest.len(), |end| from + end), region.style);
        }
        match rest.find(|character| !is_word(character)).unwrap_or(rest.len()) {
            0 => (rest.ceil_char_boundary(1), PLAIN),
            length if lists(language.keywords, &rest[..length]) && !before.ends_with('.') => {
                (length, KEYWORD)
            }
            length => (length, PLAIN),
        }
    }
}

impl Region {
    /// The offset just past the closing mark.
    fn end(&self, text: &str) -> Option<usize> {
        let is_escaped = |at: usize| {
            self.style == GOOD
                && text[..at].bytes().rev().take_while(|b| *b == b'\\').count() % 2 == 1
        };
        let closes = text.match_indices(self.close).take_while(|_| !self.close.is_empty());
        closes.map(|(at, _)| at).find(|at| !is_escaped(*at)).map(|at| at + self.close.len())
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}
