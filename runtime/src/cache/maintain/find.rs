//! Tells caches and packs from other files, and finds the users' folders in a cache.

use crate::cache::files::{File, Folder, parse_folder_name, unless_missing};
use crate::cache::format::Format;
use crate::cache::format::pack::has_pack_magic;
use crate::cache::store::index::INDEX_NAME;
use crate::cache::store::segment::{SegmentId, segments_among};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub fn is_pack(path: &Path) -> bool {
    File::open(path).and_then(|file| file.read_vec(0, 8)).is_ok_and(|start| has_pack_magic(&start))
}

/// Whether this is one user's folder in a cache, and not some other folder with such a name.
pub fn is_user_folder(path: &Path) -> bool {
    let files = || Folder::open_named(path.into())?.list();
    format_number(path).is_some()
        && files()
            .is_ok_and(|files| files.iter().any(|file| file.name == INDEX_NAME) || !segments_among(&files).is_empty())
}

fn format_number(folder: &Path) -> Option<u8> {
    parse_folder_name(folder.file_name()?.to_str()?)
}

/// This user's, oldest format first.
pub(super) fn own_folders(cache: &Path) -> io::Result<Vec<(Format, Folder)>> {
    let open = |format| Ok(unless_missing(Folder::open_private(cache, format))?.map(|folder| (format, folder)));
    Format::ALL.into_iter().map(open).filter_map(io::Result::transpose).collect()
}

#[derive(Default)]
pub(super) struct UserFolders {
    pub readable: Vec<PathBuf>,
    /// Closed to us, or of a later format.
    pub unread: Vec<PathBuf>,
}

/// Those of every user, oldest format first. It fails for a folder that has other things and none of these.
pub(super) fn user_folders(cache: &Path) -> io::Result<UserFolders> {
    let mut paths = if is_user_folder(cache) {
        vec![cache.to_owned()]
    } else {
        fs::read_dir(cache)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?
    };
    paths.sort();
    let (mut found, is_empty) = (UserFolders::default(), paths.is_empty());
    for path in paths {
        let Some(format) = format_number(&path).filter(|_| path.is_dir()) else { continue };
        if format > Format::CURRENT as u8 || fs::read_dir(&path).is_err() {
            found.unread.push(path);
        } else if is_user_folder(&path) || is_emptied(&path)? {
            check_segments_are_plain(&path)?;
            found.readable.push(path);
        }
    }
    if found.readable.is_empty() && !is_empty {
        return Err(io::Error::other("not a wavejit cache that this user and version can read"));
    }
    Ok(found)
}

/// As `clear` leaves it.
fn is_emptied(folder: &Path) -> io::Result<bool> {
    Ok(fs::read_dir(folder)?
        .flatten()
        .all(|entry| entry.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)))
}

/// Links are never followed, so a cache that was copied as links would pass for an empty one.
fn check_segments_are_plain(folder: &Path) -> io::Result<()> {
    let is_segment = |entry: &fs::DirEntry| entry.file_name().to_str().and_then(SegmentId::from_name).is_some();
    let odd = fs::read_dir(folder)?
        .flatten()
        .filter(is_segment)
        .find(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
    odd.map_or(Ok(()), |entry| Err(io::Error::other(format!("{} is not a plain file", entry.path().display()))))
}
