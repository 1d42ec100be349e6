//! Copying single files out of a workspace, and back into it.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use neo_workspace::private;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Snapshot, Snapshots, Stamp, lineage, room};

const KIND: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

/// The first half of a BLAKE3 hash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest([u8; 16]);

impl Digest {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut digest = Self::default();
        blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut digest.0);
        digest
    }

    pub(super) fn parse(hex: &str) -> Option<Self> {
        Some(Self(u128::from_str_radix(hex, 16).ok()?.to_be_bytes()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(self),
            false => self.0.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Deserialize::deserialize(deserializer).map(Self);
        }
        let digest = Self::parse(&String::deserialize(deserializer)?);
        digest.ok_or_else(|| serde::de::Error::custom("not a hash"))
    }
}

/// One state of a file, link or folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Version {
    /// The hash of its bytes or target. For a file that was not copied, that of its stamp.
    #[schemars(with = "String")]
    pub(super) hash: Digest,
    /// Its kind and permissions, as in `stat`.
    mode: u32,
}

impl Version {
    pub(crate) fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }
}

impl Snapshots {
    /// Copies what is at `path` now, ignored or not.
    pub(crate) fn capture(&self, path: &str) -> io::Result<Option<Version>> {
        self.stamp(path)?.map_or(Ok(None), |stamp| self.copy(path, stamp))
    }

    /// `None` unless something has exactly this path. What lies beyond a link does not, and nor
    /// does a name in another letter case, on a file system that would open it all the same.
    pub(super) fn stamp(&self, path: &str) -> io::Result<Option<Stamp>> {
        let location = self.root.join(path);
        let exact = location.symlink_metadata().and_then(|metadata| {
            let plain = location.parent().filter(|_| metadata.is_symlink()).unwrap_or(&location);
            Ok((plain.canonicalize()? == plain).then(|| Stamp::from(&metadata)))
        });
        let is_folder =
            |outer| self.root.join(outer).symlink_metadata().is_ok_and(|it| it.is_dir());
        match exact {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(_) if !lineage(path).filter(|outer| *outer != path).all(is_folder) => Ok(None),
            exact => exact,
        }
    }

    /// `None` for what has vanished, or is a socket, a pipe or the like.
    pub(super) fn copy(&self, path: &str, stamp: Stamp) -> io::Result<Option<Version>> {
        let (source, mode) = (self.root.join(path), stamp.mode);
        let content = match mode & KIND {
            FOLDER => return Ok(Some(Version { hash: Digest::default(), mode })),
            LINK => fs::read_link(source).map(|target| target.into_os_string().into_vec()),
            FILE if stamp.size <= self.limits.file_bytes => fs::read(source),
            FILE => Err(ErrorKind::FileTooLarge.into()),
            _ => return Ok(None),
        };
        let hash = match content {
            Ok(content) => self.keep(&content)?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(_) => Digest::of(format!("{} {:?}", stamp.size, stamp.modified).as_bytes()),
        };
        Ok(Some(Version { hash, mode }))
    }

    /// An object that a crash left short is written again, and any other damage is caught on reading.
    fn keep(&self, content: &[u8]) -> io::Result<Digest> {
        let hash = Digest::of(content);
        let path = self.object_path(hash);
        let mut object = match File::create_new(&path) {
            Err(_) if path.metadata().is_ok_and(|kept| kept.len() == content.len() as u64) => {
                return Ok(hash);
            }
            Err(_) => {
                private::create_dir(&self.folder.join("objects"))?;
                File::options().write(true).create(true).truncate(false).open(&path)?
            }
            Ok(object) => object,
        };
        object.write_all(content)?;
        self.uncounted_bytes.fetch_add(room(content.len() as u64), Ordering::Relaxed);
        Ok(hash)
    }

    /// Puts the list of a snapshot's files among the objects, until it is [`forgotten`](Self::forget).
    pub(crate) fn save(&self, snapshot: &Snapshot) -> io::Result<Digest> {
        let listing = postcard::to_stdvec(snapshot).map_err(io::Error::other)?;
        let hash = Digest::of(&listing);
        fs::write(self.object_path(hash), listing).map(|()| hash)
    }

    /// The snapshot that was saved under `hash`, if it is still there.
    pub(crate) fn load(&self, hash: Digest) -> Option<Snapshot> {
        postcard::from_bytes(&self.content(Some(Version { hash, mode: FILE }))?).ok()
    }

    pub(crate) fn forget(&self, saved: Digest) {
        fs::remove_file(self.object_path(saved)).ok();
    }

    fn object_path(&self, hash: Digest) -> PathBuf {
        self.folder.join("objects").join(hash.to_string())
    }

    /// The bytes of a version, if a sound copy is kept. Nothing, and a folder, count as empty.
    pub(crate) fn content(&self, version: Option<Version>) -> Option<Vec<u8>> {
        let Some(version) = version.filter(|version| !version.is_folder()) else {
            return Some(Vec::new());
        };
        let content = fs::read(self.object_path(version.hash)).ok()?;
        (Digest::of(&content) == version.hash).then_some(content)
    }

    /// Marks a copy as recently needed, so that pruning takes others first.
    pub(crate) fn renew(&self, version: Version) {
        let object = File::open(self.object_path(version.hash));
        object.and_then(|object| object.set_modified(SystemTime::now())).ok();
    }

    /// Removes what is at `path`. A folder goes only if it is empty.
    pub(crate) fn remove(&self, path: &str, version: Version) -> io::Result<()> {
        let path = self.root.join(path);
        if version.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) }
    }

    /// Puts a version at `path` in one step, never through a link.
    pub(crate) fn restore(&self, path: &str, version: Version) -> io::Result<()> {
        let content = self.content(Some(version)).ok_or(ErrorKind::NotFound)?;
        let mut folder = self.root.clone();
        for outer in lineage(path).filter(|outer| *outer != path || version.is_folder()) {
            folder = self.root.join(outer);
            let is_there = || folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            // Another thread may be making the same folder.
            if !is_there() {
                fs::create_dir(&folder).or_else(|error| is_there().then_some(()).ok_or(error))?;
            }
        }
        let (target, permissions) = (self.root.join(path), Permissions::from_mode(version.mode));
        let drafts = tempfile::Builder::new();
        let draft = match version.mode & KIND {
            FOLDER => return fs::set_permissions(target, permissions),
            LINK => {
                let link = |draft: &Path| symlink(OsStr::from_bytes(&content), draft);
                drafts.make_in(folder, link)?.into_temp_path()
            }
            _ => {
                let mut draft = drafts.tempfile_in(folder)?;
                draft.write_all(&content)?;
                draft.as_file().set_permissions(permissions)?;
                draft.into_temp_path()
            }
        };
        Ok(draft.persist(target)?)
    }
}
