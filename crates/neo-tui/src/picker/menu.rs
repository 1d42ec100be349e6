//! A slash command's menu.

use neo_core::{Choice, Menu};

use super::fuzzy::{self, Rank};
use super::{List, Row};
use crate::key::{Input, Key, Named};
use crate::record::lines;
use crate::rows::{self, Line, line};
use crate::theme::{ACCENT, QUIET, accent, plain, quiet, strong};

const MAX_SUMMARY_ROWS: usize = 3;

pub struct MenuView {
    menu: Menu,
    query: String,
    /// Indices into the choices. One past their end stands for the typed text itself.
    matches: Vec<usize>,
    list: List,
}

pub enum MenuAction {
    Close,
    /// Run this command, whose answer is another variant of the menu.
    Switch(String),
    Choose(String),
}

impl MenuView {
    /// `previous` is the variant that this one replaces, whose filter and selection stay.
    pub fn new(menu: Menu, previous: Option<Self>) -> Self {
        let label = previous.as_ref().and_then(Self::selected).map(|choice| choice.label.clone());
        let query = previous.map(|previous| previous.query).unwrap_or_default();
        let mut view = Self { menu, query, matches: Vec::new(), list: List::default() };
        view.filter();
        let find = |wanted: &dyn Fn(&Choice) -> bool| {
            view.matches.iter().position(|index| view.menu.choices.get(*index).is_some_and(wanted))
        };
        let same = find(&|choice| Some(&choice.label) == label.as_ref());
        view.list = List::starting_at(same.or_else(|| find(&|choice| choice.current)).unwrap_or(0));
        view
    }

    pub fn input(&mut self, input: &Input) -> Option<MenuAction> {
        match *input {
            Input::Key(Key::Bare(Named::Esc)) => return Some(MenuAction::Close),
            Input::Key(Key::Bare(Named::Enter)) => return self.command().map(MenuAction::Choose),
            Input::Key(Key::Bare(Named::Right | Named::Tab)) => return self.switch(1),
            Input::Key(Key::Bare(Named::Left) | Key::Shifted(Named::Tab)) => {
                return self.switch(self.menu.tabs.len().saturating_sub(1));
            }
            Input::Key(key) if self.list.press(key, self.matches.len()) => {}
            Input::Key(key) if !self.filters() => {
                let mut shortcuts = self.selected()?.shortcuts.iter();
                let shortcut = shortcuts.find(|shortcut| {
                    key == Key::Char(shortcut.key)
                        || (key == Key::Ctrl('o') && shortcut.label == "preview")
                });
                return Some(MenuAction::Choose(shortcut?.command.clone()));
            }
            _ if self.filters() && input.edit(&mut self.query) => self.filter(),
            _ => {}
        }
        None
    }

    /// The panel, and the caret's column in its first row.
    pub fn rows(&mut self, width: usize, limit: usize) -> (Vec<Line>, Option<usize>) {
        let width = width.saturating_sub(2);
        let mut title = line([strong(&self.menu.title)]);
        title.extend(
            self.filters().then(|| [accent(" › "), plain(&self.query)]).into_iter().flatten(),
        );
        let title = rows::flatten(title);
        let caret = self.filters().then(|| title.width() + 2);
        let below = self.below(width);

        let custom = format!("use \"{}\"", self.query.trim());
        let row = |index: usize| match self.menu.choices.get(self.matches[index]) {
            Some(Choice { label, detail, current, .. }) => {
                let notes = [detail.as_str(), if *current { "current" } else { "" }];
                let notes: Vec<&str> = notes.into_iter().filter(|note| !note.is_empty()).collect();
                Row { label, detail: notes.join(" · ") }
            }
            None => Row { label: &custom, detail: String::new() },
        };
        let (length, room) = (self.matches.len(), (width, limit.saturating_sub(1 + below.len())));
        let mut list = self.list.rows((length, length), row, &self.query, room);
        if list.is_empty() {
            list.push(
                quiet(if self.query.is_empty() { "  none" } else { "  nothing matches" }).into(),
            );
        }
        (rows::panel(ACCENT, [title].into_iter().chain(list).chain(below)), caret)
    }

    /// The selected row's summary, the tabs and the keys.
    fn below(&self, width: usize) -> Vec<Line> {
        let summary =
            self.selected().map(|choice| lines(&choice.summary, QUIET)).unwrap_or_default();
        let mut out: Vec<Line> =
            summary.into_iter().flat_map(|text| rows::wrap(text, width)).collect();
        if out.len() > MAX_SUMMARY_ROWS {
            let rest = out.split_off(MAX_SUMMARY_ROWS - 1).into_iter().take(2);
            out.push(rows::clip(
                line(rest.flat_map(|row| row.into_iter().chain([quiet(" ")]))),
                width,
            ));
        }
        let tabs = self.menu.tabs.iter().map(|tab| match tab.current {
            true => [accent(format!("[{}]", tab.label)), plain("  ")],
            false => [quiet(&tab.label), plain("  ")],
        });
        let mut tabs: Vec<_> = tabs.flatten().collect();
        if tabs.pop().is_some() {
            let label = &self.menu.tabs_label;
            let label = plain(if label.is_empty() { String::new() } else { format!("{label}  ") });
            out.extend(rows::hang(&label, [tabs.into()], width));
        }
        let shortcuts = self.selected().into_iter().flat_map(|choice| &choice.shortcuts);
        let shortcuts: Vec<(String, &str)> =
            shortcuts.map(|shortcut| (shortcut.key.into(), shortcut.label.as_str())).collect();
        let action = if self.menu.action.is_empty() { "choose" } else { &self.menu.action };
        let keys = [("enter", action)].into_iter();
        let keys = keys.chain(shortcuts.iter().map(|(key, label)| (key.as_str(), *label)));
        let keys = keys.chain((!self.menu.tabs.is_empty()).then_some(("left/right", "switch")));
        out.extend(rows::hints(keys.chain([("esc", "close")]), width));
        out
    }

    fn filters(&self) -> bool {
        self.menu.choices.iter().all(|choice| choice.shortcuts.is_empty())
    }

    fn selected(&self) -> Option<&Choice> {
        self.menu.choices.get(*self.matches.get(self.list.selected)?)
    }

    fn command(&self) -> Option<String> {
        self.matches.get(self.list.selected)?;
        let typed =
            || Some(format!("{} {}", self.menu.custom.as_ref()?.trim_end(), self.query.trim()));
        self.selected().map(|choice| choice.command.clone()).or_else(typed)
    }

    fn switch(&self, step: usize) -> Option<MenuAction> {
        let tabs = &self.menu.tabs;
        let next = tabs
            .iter()
            .position(|tab| tab.current)
            .map_or(0, |current| (current + step) % tabs.len());
        Some(MenuAction::Switch(tabs.get(next)?.command.clone()))
    }

    fn filter(&mut self) {
        let query = fuzzy::fold(self.query.trim());
        let rank = |(index, choice): (usize, &Choice)| {
            let has_words = || {
                let words =
                    fuzzy::fold(&format!("{} {} {}", choice.label, choice.detail, choice.keywords));
                query.split_whitespace().all(|word| words.contains(word))
            };
            // A command's own order, such as newest first, outranks where the letters stand.
            let rank = match fuzzy::rank(&query, &fuzzy::fold(&choice.label)) {
                Some(Rank::Exact) => Rank::Exact,
                Some(Rank::Prefix | Rank::Within) => Rank::Within,
                _ if has_words() => Rank::Scattered(0),
                scattered => scattered?,
            };
            Some((rank, index))
        };
        let mut ranked: Vec<_> = self.menu.choices.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        let is_new =
            !query.is_empty() && ranked.first().is_none_or(|(rank, _)| *rank != Rank::Exact);
        let custom = (is_new && self.menu.custom.is_some()).then_some(self.menu.choices.len());
        self.matches = ranked.into_iter().map(|(_, index)| index).chain(custom).collect();
        self.list = List::default();
    }
}
