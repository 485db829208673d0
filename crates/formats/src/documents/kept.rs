//! Copies the documents that are kept, in their own format and with every field.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashSet;
use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::corpus::Input;
use super::reader::{Layout, Reader};
use super::sink::{Sink, cannot_pass};
use super::{Corpus, Pace, Scanned, partitions};
use crate::compression::extension;
use crate::output::{NewFolder, write_error};
use crate::{Output, Result, is_standard_output, require_name};

const INTO_FOLDER: &str = "an output that ends in / gets a file for each input";

/// Where the kept documents go. Dropping it leaves nothing behind.
pub struct Destination(Target);

enum Target {
    File(Sink),
    Folder(PathBuf),
}

impl Corpus {
    /// Prepares for [`copy_kept`](Self::copy_kept); call it before the scan. Fails at once if the documents cannot
    /// go there.
    ///
    /// A folder, or a path that ends in a separator, gets a file for each input. Whole files go into a folder too, or
    /// become JSON Lines if `path` is `-` or is named so. All else goes into the file that `create` opens.
    pub fn destination(
        &mut self,
        path: &Path,
        create: impl FnOnce() -> Result<Output>,
    ) -> Result<Destination> {
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return self.folder(path);
        }
        self.make_rereadable()?;
        let ending = extension(path).0;
        let is_for_lines = matches!(&*ending, "jsonl" | "ndjson");
        let is_for_records = is_standard_output(path) || is_for_lines || ending == "json";
        let mut first: Option<(&Input, Layout)> = None;
        for input in &self.inputs {
            // The scan reports a file that cannot be opened.
            let Ok(reader) = self.reader(input) else { continue };
            let layout = match reader.layout {
                Layout::Whole if is_for_records || input.stamp.is_none() => Layout::Jsonl,
                Layout::JsonArray if is_for_lines => Layout::Jsonl,
                layout => layout,
            };
            match &first {
                None => first = Some((input, layout)),
                Some((_, usual)) if fit_together(usual, &layout) => {}
                Some((other, _)) => {
                    let cause = format!("its format or its columns differ from those of {}", other.source);
                    return Err(input
                        .source
                        .error(format!("{cause}, so the two cannot share one output; {INTO_FOLDER}")));
                }
            }
        }
        let (layout, mut partitions) =
            (first.map_or(Layout::Jsonl, |(_, layout)| layout), partitions::columns(&self.inputs));
        let format = match &layout {
            Layout::Whole => return require_name(path, "jsonl").and_then(|()| self.folder(path)),
            Layout::Parquet(batches) => {
                let fields = batches.footer.file_metadata().schema().get_fields();
                partitions.retain(|partition| fields.iter().all(|field| field.name() != partition.name));
                "parquet"
            }
            _ if let Some(partition) = partitions.first() => {
                let cause = format!(
                    "it would lose {}, which is in the names of folders; {INTO_FOLDER}",
                    partition.name
                );
                return Err(crate::Error::new(path.display(), cause));
            }
            // Many a `.csv` has tabs, and a table of one column has no separator.
            Layout::Csv(table)
                if ending == "tsv" && (table.dialect.separator == b'\t' || table.names.len() == 1) =>
            {
                "tsv"
            }
            Layout::Csv(table) if ending != "csv" && table.dialect.separator == b'\t' => "tsv",
            Layout::Csv(_) => "csv",
            Layout::Lines => "txt",
            _ => "jsonl",
        };
        require_name(path, format)?;
        Ok(Destination(Target::File(Sink::new(create()?, &layout, partitions)?)))
    }

    fn folder(&self, path: &Path) -> Result<Destination> {
        let mut names = HashSet::default();
        for input in &self.inputs {
            if input.stamp.is_none() && input.depth == 0 {
                return Err(input
                    .source
                    .error("it is not a file, so it cannot have its own in a folder of outputs"));
            }
            if input.is_workbook() {
                return Err(input
                    .source
                    .error("a workbook cannot be written; its kept rows can go into one .csv"));
            }
            if !names.insert(self.name_in_folder(input)) {
                return Err(input
                    .source
                    .error(format!("another input has the same name in {}", path.display())));
            }
        }
        // Only a trial, so that a wrong path fails at once and a killed scan leaves nothing.
        NewFolder::begin(path).map_err(|error| write_error(path, &error))?;
        Ok(Destination(Target::Folder(path.into())))
    }

    /// Reads the corpus again, and copies each entry of the scan, numbered from 0, that `keeps`. The files of a folder
    /// are written side by side. Returns false, and leaves nothing, if the run is cancelled.
    pub fn copy_kept(
        &self,
        Destination(target): Destination,
        Scanned { starts, .. }: &Scanned,
        control: &Control,
        keeps: impl Fn(usize) -> bool + Sync,
    ) -> Result<bool> {
        let (done, total) = (AtomicUsize::new(0), starts[self.inputs.len()]);
        let goes_on = |entries: usize| {
            control
                .report(Progress::stage("writing").steps(done.fetch_add(entries, Ordering::Relaxed), total));
            !control.is_cancelled()
        };
        match target {
            Target::File(mut sink) => {
                for (input, start) in self.inputs.iter().zip(starts) {
                    let reader = self.reader(input).map_err(cannot_pass)?;
                    if !sink.append(reader, &|entry| keeps(start + entry), &goes_on)? {
                        return Ok(false);
                    }
                    input.require_unchanged()?;
                }
                sink.finish()?;
            }
            Target::Folder(path) => {
                let folder = NewFolder::begin(&path).map_err(|error| write_error(&path, &error))?;
                let threads = rayon::current_num_threads().div_ceil(self.inputs.len().max(1));
                self.inputs.par_iter().zip(starts).with_max_len(1).try_for_each(|(input, start)| {
                    let (name, keeps) = (self.name_in_folder(input), |entry| keeps(start + entry));
                    let failed = |error: io::Error| write_error(&path.join(&name), &error);
                    match self.reader(input) {
                        _ if control.is_cancelled() => {}
                        Ok(reader) if !matches!(reader.layout, Layout::Whole) => {
                            let file = folder.create(&name, mode_of(input)).map_err(failed)?;
                            let output =
                                Output::part(&path.join(&name), file, input.source.compression(), threads)?;
                            let mut sink = Sink::new(output, &reader.layout, Vec::new())?;
                            if sink.append(reader, &keeps, &goes_on)? {
                                sink.finish()?;
                            }
                        }
                        _ if goes_on(1) && keeps(0) => copy_file(input, &folder, &name).map_err(failed)?,
                        _ => {}
                    }
                    input.require_unchanged()
                })?;
                if control.is_cancelled() {
                    return Ok(false);
                }
                folder.finish().map_err(|error| write_error(&path, &error))?;
            }
        }
        Ok(true)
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

fn copy_file(input: &Input, folder: &NewFolder, name: &Path) -> io::Result<()> {
    let path = input
        .source
        .path()
        .filter(|_| input.stamp.is_some())
        .ok_or_else(|| io::Error::other("its input is not a file"))?;
    folder.copy(path, name, mode_of(input))
}

/// The permissions of a file, without those of anyone who cannot enter its folders in the corpus.
#[cfg(unix)]
fn mode_of(input: &Input) -> u32 {
    use std::os::unix::fs::MetadataExt;
    let paths = input.source.path().into_iter().flat_map(Path::ancestors).take(1 + input.depth);
    let mut modes = paths.map(|path| path.metadata().map_or(0o700, |metadata| metadata.mode()));
    let own = modes.next().unwrap_or(0o600);
    // Each right to enter, which is an octal digit's lowest bit, becomes a whole digit.
    modes.fold(own & 0o777, |mode, folder| mode & (0o700 | (7 * (folder & 0o011))))
}

#[cfg(not(unix))]
fn mode_of(_: &Input) -> u32 {
    0
}

fn fit_together(first: &Layout, second: &Layout) -> bool {
    match (first, second) {
        (Layout::Csv(first), Layout::Csv(second)) => {
            first.dialect.separator == second.dialect.separator && first.names == second.names
        }
        (Layout::Parquet(first), Layout::Parquet(second)) => {
            first.footer.file_metadata().schema().get_fields()
                == second.footer.file_metadata().schema().get_fields()
        }
        _ => std::mem::discriminant(first) == std::mem::discriminant(second),
    }
}
