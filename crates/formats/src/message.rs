//! Errors and notices that name an option as data, so that each front end can spell it in its own way.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

/// A [`Message`] from a template. `{}` is the next argument, which may be a message itself. `<name>` and
/// `<name=value>` are [`Setting`]s. Arguments are never searched for either, so users' text stays as it is.
///
/// ```
/// let message = formats::message!("{} is a header; use <header=false> or <format=edges>", "<k>");
/// assert_eq!(message.with_flags(), "<k> is a header; use --no-header or --format edges");
/// ```
#[macro_export]
macro_rules! message {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        // Has the compiler count the arguments.
        let _ = || format!(concat!($template) $(, stringify!($argument))*);
        $crate::Message::from_template($template, [$($crate::Message::from($argument)),*])
    }};
}

/// Text for the user. Anything that has `Display` converts into one that names no option.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Setting(Setting),
}

/// An option that a message names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its name, in snake case.
    pub name: &'static str,
    /// Its value, if one is meant. That of a switch is `true` or `false`.
    pub value: Option<&'static str>,
}

impl Setting {
    fn flag(self) -> String {
        let name = self.name.replace('_', "-");
        match self.value {
            None if name.len() == 1 => format!("-{name}"),
            None | Some("true") => format!("--{name}"),
            Some("false") => format!("--no-{name}"),
            Some(value) => format!("--{name} {value}"),
        }
    }
}

impl Message {
    #[doc(hidden)]
    pub fn from_template<const N: usize>(template: &'static str, arguments: [Self; N]) -> Self {
        let (mut parts, mut arguments) = (Vec::new(), arguments.into_iter());
        for mut text in template.split("{}") {
            while let Some((before, (setting, after))) =
                text.split_once('<').and_then(|(before, rest)| Some((before, rest.split_once('>')?)))
            {
                let (name, value) = setting.split_once('=').unzip();
                let setting = Setting { name: name.unwrap_or(setting), value };
                parts.extend([Part::Text(before.into()), Part::Setting(setting)]);
                text = after;
            }
            parts.push(Part::Text(text.into()));
            parts.extend(arguments.next().unwrap_or_default().0);
        }
        Self(parts)
    }

    /// The text, with each option as `spell` writes it.
    pub fn spelt(&self, spell: impl Fn(Setting) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Setting(setting) => spell(*setting),
        };
        self.0.iter().map(text).collect()
    }

    /// The text as the command line and all reports have it.
    pub fn with_flags(&self) -> String {
        self.spelt(Setting::flag)
    }

    /// Whether [`with_flags`](Self::with_flags) contains `text`.
    pub fn contains(&self, text: &str) -> bool {
        self.with_flags().contains(text)
    }
}

impl<T: Display> From<T> for Message {
    fn from(text: T) -> Self {
        Self(vec![Part::Text(text.to_string())])
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.with_flags(), f)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.with_flags())
    }
}
