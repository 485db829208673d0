//! The encoding of text input. Nothing is guessed.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::Read;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Message, message};

thread_local! {
    static CURRENT: Cell<Encoding> = const { Cell::new(Encoding::UTF_8) };
}

/// An encoding of the [WHATWG standard](https://encoding.spec.whatwg.org/#names-and-labels). A byte-order mark
/// overrides it.
///
/// It holds for all the inputs of a command, so it is set [around](Self::scope) the command and not for each reader.
///
/// ```
/// use formats::{Content, Encoding};
///
/// let (content, western) = (Content::from_bytes("a", b"Gr\xf6\xdfe".to_vec())?, "latin1".parse::<Encoding>()?);
/// assert_eq!(western.scope(|| content.text())?, "Größe");
/// assert!(content.text().unwrap_err().to_string().contains("--encoding"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding(Option<&'static encoding_rs::Encoding>);

impl Encoding {
    /// The default.
    pub const UTF_8: Self = Self(None);

    /// The one in which this thread reads.
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Runs `work`, during which this thread reads text in this encoding.
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Encoding);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        work()
    }

    /// Whether this is the default.
    pub fn is_utf8(&self) -> bool {
        self.0.is_none()
    }

    /// Its name in the standard.
    pub fn name(self) -> &'static str {
        self.0.unwrap_or(encoding_rs::UTF_8).name()
    }

    /// The text, with a replacement character for what is malformed, and whether there was any.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        let (text, _, is_malformed) = self.0.unwrap_or(encoding_rs::UTF_8).decode(bytes);
        (text, is_malformed)
    }

    /// The stream in UTF-8, without a byte-order mark. What is UTF-8 already passes unchecked.
    pub(crate) fn decoding<R: Read>(self, stream: R) -> impl Read + use<R> {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder
            .encoding(self.0)
            .bom_override(true)
            .utf8_passthru(self.is_utf8())
            .strip_bom(true)
            .build(stream)
    }

    /// The cause for bytes that are not in this encoding.
    pub(crate) fn mismatch(self) -> Message {
        message!("this is not {} text; name its encoding with <encoding>, such as windows-1252", self.name())
    }
}

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        // Python spells some labels in its own way: `latin-1`, `utf_8`, `euc_kr`, `utf-8-sig`.
        let plain = label.to_ascii_lowercase().replace('_', "-").replace("-sig", "");
        let found = [label, &plain, &plain.replace('-', "")]
            .into_iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
            .ok_or("expected an encoding such as windows-1252, latin1, shift_jis, gbk or utf-16le")?;
        Ok(Self((found != encoding_rs::UTF_8).then_some(found)))
    }
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
