//! Loading an image in a form that every provider accepts.

use std::io::{self, Cursor, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, Limits};
use neo_core::{Image, ImageFormat};

use crate::disk;

/// The strictest provider's limit once a conversation holds many images.
const MAX_EDGE: u32 = 2000;
/// Every later request carries the image again, and requests have a size limit too.
const MAX_SENT_BYTES: usize = 1024 * 1024;
const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;
const MAX_DECODED_BYTES: u64 = 256 * 1024 * 1024;

/// Why an image was not loaded.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is something else.
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    NotAnImage,
    /// It has too many bytes or pixels to work on.
    #[error("the image is too large to open; scale it down first")]
    TooLarge,
    /// It does not decode.
    #[error("the image is damaged: {0}")]
    Damaged(String),
}

impl From<image::ImageError> for ImageError {
    fn from(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Limits(_) => Self::TooLarge,
            error => Self::Damaged(error.to_string()),
        }
    }
}

/// Loads the image at `path`, upright and scaled down to providers' limits. This blocks.
pub fn load_image(path: &Path) -> Result<Image, ImageError> {
    Ok(load(disk::open(&path.canonicalize()?)?)?.0)
}

/// As [`load_image`], for a file's bytes in base64.
pub fn decode_image(base64: &str) -> Result<Image, ImageError> {
    let bytes = BASE64_STANDARD.decode(base64.replace(char::is_whitespace, ""));
    Ok(load(&bytes.map_err(|_| ImageError::NotAnImage)?[..])?.0)
}

/// The format of a file that begins with these bytes.
pub(crate) fn format_of(start: &[u8]) -> Option<ImageFormat> {
    match image::guess_format(start).ok()? {
        image::ImageFormat::Png => Some(ImageFormat::Png),
        image::ImageFormat::Jpeg => Some(ImageFormat::Jpeg),
        image::ImageFormat::Gif => Some(ImageFormat::Gif),
        image::ImageFormat::WebP => Some(ImageFormat::Webp),
        _ => None,
    }
}

/// The image, and its size in words.
pub(crate) fn load(file: impl Read) -> Result<(Image, String), ImageError> {
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(ImageError::TooLarge);
    }
    let format = format_of(&bytes).ok_or(ImageError::NotAnImage)?;
    let (picture, was_turned) = decode(&bytes)?;
    let size = format!("{}x{}", picture.width(), picture.height());
    let mut edge = picture.width().max(picture.height());
    // Not every provider takes GIF or WebP.
    let is_portable = matches!(format, ImageFormat::Png | ImageFormat::Jpeg) && !was_turned;
    if is_portable && edge <= MAX_EDGE && bytes.len() <= MAX_SENT_BYTES {
        return Ok((Image { format, base64: BASE64_STANDARD.encode(bytes) }, size));
    }
    edge = edge.min(MAX_EDGE);
    loop {
        let small = picture.thumbnail(edge, edge);
        if let Some(image) = encode(&small, format)? {
            let sent = format!("{}x{}", small.width(), small.height());
            let size = if sent == size { size } else { format!("{size}, scaled to {sent}") };
            return Ok((image, size));
        }
        edge = edge * 3 / 4;
    }
}

fn decode(bytes: &[u8]) -> Result<(DynamicImage, bool), ImageError> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok((picture, orientation != Orientation::NoTransforms))
}

/// The picture within the byte limit, if it fits. PNG is tried first, since it keeps text sharp.
fn encode(picture: &DynamicImage, source: ImageFormat) -> Result<Option<Image>, ImageError> {
    let attempt = |picture: &DynamicImage, format, codec| {
        let mut bytes = Vec::new();
        picture.write_to(Cursor::new(&mut bytes), codec)?;
        let fits = bytes.len() <= MAX_SENT_BYTES;
        Ok(fits.then(|| Image { format, base64: BASE64_STANDARD.encode(bytes) }))
    };
    if source != ImageFormat::Jpeg
        && let Some(image) = attempt(picture, ImageFormat::Png, image::ImageFormat::Png)?
    {
        return Ok(Some(image));
    }
    attempt(&picture.to_rgb8().into(), ImageFormat::Jpeg, image::ImageFormat::Jpeg)
}
