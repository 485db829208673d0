//! Copies the documents that are kept, in their own format and with every field.

use std::path::{Component, Path, PathBuf};

use super::block::Block;
use super::corpus::Input;
use super::reader::{Layout, Reader};
use super::sink::Sink;
use super::{Corpus, Pace};
use crate::compression::extension;
use crate::{Error, Output, Result};

/// Where the kept documents go. Dropping it leaves nothing behind.
pub struct Destination(Sink);

impl Corpus {
    /// Prepares for [`copy_kept`](Self::copy_kept); call it before the scan. Fails at once if the documents cannot
    /// share one output.
    ///
    /// Whole files go into a new folder, or become JSON Lines if `path` is `-` or is named so. All else goes into
    /// the file that `create` opens.
    pub fn destination(
        &mut self,
        path: &Path,
        create: impl FnOnce() -> Result<Output>,
    ) -> Result<Destination> {
        self.make_rereadable()?;
        let is_for_records =
            path == Path::new("-") || matches!(&*extension(path).0, "jsonl" | "ndjson" | "json");
        let mut first: Option<(&Input, Layout)> = None;
        for input in &self.inputs {
            // The scan reports a file that cannot be opened.
            let Ok(reader) = self.reader(input) else { continue };
            let layout = match reader.layout {
                Layout::Whole if is_for_records || input.stamp.is_none() => Layout::Jsonl,
                layout => layout,
            };
            match &first {
                None => first = Some((input, layout)),
                Some((_, usual)) if fit_together(usual, &layout) => {}
                Some((other, _)) => {
                    let cause = format!("its format or its columns differ from those of {}", other.source);
                    return Err(input.source.error(format!("{cause}, so the two cannot share one output")));
                }
            }
        }
        Ok(Destination(match first.map(|(_, layout)| layout) {
            Some(Layout::Whole) => Sink::folder(path)?,
            Some(Layout::Csv(table)) => Sink::lines(create()?, &table.header, table.line_break)?,
            Some(Layout::Parquet(batches)) => Sink::parquet(create()?, path, batches.schema)?,
            _ => Sink::lines(create()?, b"", b"\n")?,
        }))
    }

    /// Reads the corpus again, and copies each entry of the scan for which `keeps`, asked in order, says yes. A
    /// Parquet writer holds up to `buffer_size` bytes.
    pub fn copy_kept<E: From<Error>>(
        &self,
        Destination(mut sink): Destination,
        buffer_size: usize,
        mut keeps: impl FnMut() -> std::result::Result<bool, E>,
    ) -> std::result::Result<(), E> {
        let mut buffer = Vec::new();
        for input in &self.inputs {
            let name = self.name_in_folder(input);
            let mut copy = |block: &Block<'_>| -> std::result::Result<(), E> {
                let kept = (0..block.entries()?).map(|_| keeps()).collect::<std::result::Result<_, E>>()?;
                Ok(sink.write(block, kept, &name, buffer_size)?)
            };
            match self.reader(input) {
                Ok(mut reader) => {
                    while let Some(block) = reader.next_block(&mut buffer)? {
                        copy(&block)?;
                        buffer = block.bytes;
                    }
                }
                Err(error) => copy(&Block::unreadable(input, error))?,
            }
            input.require_unchanged()?;
        }
        Ok(sink.finish()?)
    }

    fn reader<'a>(&self, input: &'a Input) -> Result<Reader<'a>> {
        Reader::open(input, &self.options, Pace::default().block_size, &self.temporary_folder)
    }

    /// The path of a file below the folder that was named or, if several paths were, all of its path.
    fn name_in_folder(&self, input: &Input) -> PathBuf {
        let parts = input.source.path().into_iter().flat_map(Path::components);
        let parts: Vec<_> = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        let own = if self.has_one_root { input.depth.max(1) } else { parts.len() };
        parts[parts.len().saturating_sub(own)..].iter().collect()
    }
}

fn fit_together(first: &Layout, second: &Layout) -> bool {
    match (first, second) {
        (Layout::Csv(first), Layout::Csv(second)) => {
            first.dialect.separator == second.dialect.separator && first.names == second.names
        }
        (Layout::Parquet(first), Layout::Parquet(second)) => first.schema.fields() == second.schema.fields(),
        _ => std::mem::discriminant(first) == std::mem::discriminant(second),
    }
}
