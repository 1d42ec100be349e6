//! Chance that is the same on every run.

use serde_json::{Value, json};

/// A seeded source of choices.
#[derive(Debug, Default)]
pub struct Dice(pub u64);

impl Dice {
    /// A number from 0 up to, and not including, `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// One of `choices`.
    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// Fewer than `limit` of `pieces`, joined.
    pub fn text(&mut self, pieces: &[&str], limit: usize) -> String {
        (0..self.below(limit)).map(|_| *self.pick(pieces)).collect()
    }

    /// Somewhere in `value`, drops, repeats or moves an item, or replaces a value with an odd one.
    pub fn mangle(&mut self, value: &mut Value) {
        let size = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
        let (at, choice) = (self.below(size.unwrap_or(0).max(1)), self.below(12));
        match value {
            Value::Array(items) if !items.is_empty() => match choice {
                0 => drop(items.remove(at)),
                1 => items.insert(self.below(items.len()), items[at].clone()),
                2 => items.swap(at, self.below(size.unwrap())),
                _ => self.mangle(&mut items[at]),
            },
            Value::Object(fields) if !fields.is_empty() && choice > 0 => {
                let key = fields.keys().nth(at).unwrap().clone();
                if choice == 1 { drop(fields.remove(&key)) } else { self.mangle(&mut fields[&key]) }
            }
            Value::Number(_) if choice > 3 => *value = json!(self.pick(&[0, 1, 2, 7, u64::MAX])),
            Value::String(_) if choice > 3 => *value = json!(self.pick(&["", " ", "é\x1b", "{"])),
            _ => {
                *value =
                    self.pick(&[json!(null), json!(-1), json!("a"), json!([]), json!({})]).clone()
            }
        }
    }
}
