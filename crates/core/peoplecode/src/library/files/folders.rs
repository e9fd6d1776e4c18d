//! Looking into folders, making them and removing them.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use globset::GlobBuilder;

use super::journal::Journal;
use super::place::Place;
use super::{REMOVE_FILES, REMOVE_SUBTREE, flags};
use crate::{Env, Fault, Result, Val};

pub fn exists(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    flags(arguments.get(1), 0)?;
    let place = Place::locate(env, &arguments[0], false)?;
    match place.path.try_exists() {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false.into()),
        found => Ok(found.map_err(|error| place.failure("looked for", error))?.into()),
    }
}

pub fn find(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    flags(arguments.get(1), 0)?;
    let written = arguments[0].text()?;
    let (folder, pattern) = written.split_at(written.rfind(['/', '\\', ':']).map_or(0, |at| at + 1));
    if folder.contains(['*', '?']) || pattern.is_empty() {
        return Err(Fault::about(&arguments[0], "is not a folder followed by a pattern, such as `inbox/*.csv`"));
    }
    let pattern: String = (pattern.split_inclusive(['*', '?']))
        .map(|part| part.split_at(part.trim_end_matches(['*', '?']).len()))
        .map(|(plain, wildcard)| globset::escape(plain) + wildcard)
        .collect();
    let glob = GlobBuilder::new(&pattern).build();
    let glob = glob.map_err(|error| Fault::about(&arguments[0], format!("is not a pattern: {}", error.kind())))?;
    let (matcher, mut names) = (glob.compile_matcher(), Vec::new());
    let folder = Place::locate(env, &if folder.is_empty() { "." } else { folder }.into(), false)?;
    for path in entries(&folder, &folder.path)? {
        if path.file_name().is_some_and(|name| matcher.is_match(name)) && path.is_file() {
            let name = path.to_str().ok_or_else(|| folder.fault("holds a file whose name is not UTF-8; rename it"))?;
            // One that no script may open, such as the database, is not offered.
            names.extend(env.host.locate(name, false).is_ok().then(|| Val::from(name)));
        }
    }
    Ok(env.array(names))
}

/// In order.
fn entries(place: &Place, folder: &std::path::Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(|error| place.failure("listed", error))?;
    paths.sort();
    Ok(paths)
}

pub fn create(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    flags(arguments.get(1), 0)?;
    let place = Place::locate(env, &arguments[0], true)?;
    let journal = Journal::of(env.session);
    place.path.ancestors().take_while(|folder| !folder.exists()).for_each(|folder| journal.note_name(folder));
    fs::create_dir_all(&place.path).map_err(|error| place.failure("made", error))?;
    Ok(Val::Null)
}

pub fn remove(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let flags = flags(arguments.get(1), REMOVE_FILES | REMOVE_SUBTREE)?;
    let place = Place::locate(env, &arguments[0], true)?;
    // Nothing goes unless all of it may.
    let mut folders = vec![place.path.clone()];
    while let Some(folder) = folders.pop() {
        for path in entries(&place, &folder)? {
            let is_folder = path.is_dir() && !path.is_symlink();
            if flags & if is_folder { REMOVE_SUBTREE } else { REMOVE_SUBTREE | REMOVE_FILES } == 0 {
                let hint = "give `%Remove_Files` for its files, or `%Remove_Subtree` for its folders too".to_owned();
                return Err(place.fault("is not empty").with_hint(hint));
            }
            env.host.locate(&path.to_string_lossy(), true)?;
            folders.extend(is_folder.then_some(path));
        }
    }
    env.session.has_done_unrepeatable = true;
    fs::remove_dir_all(&place.path).map_err(|error| place.failure("removed", error))?;
    let journal = Journal::of(env.session);
    journal.retire(&place.path);
    journal.note_name(&place.path);
    Ok(Val::Null)
}
