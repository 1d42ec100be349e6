use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GrayImage, RgbImage};
use neo_core::{Image, ImageFormat};
use neo_tools::{ImageError, load_image};
use serde_json::json;

use crate::harness::Bench;

fn encoded(picture: impl Into<image::DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    picture.into().write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn bytes(image: &Image) -> Vec<u8> {
    BASE64_STANDARD.decode(&image.base64).unwrap()
}

#[tokio::test]
async fn a_small_image_is_sent_untouched_and_labelled_by_its_bytes() {
    let mut bench = Bench::new();
    let jpeg = encoded(RgbImage::new(8, 4), image::ImageFormat::Jpeg);
    bench
        .project
        .write("x.png", &jpeg)
        .write("x.gif", encoded(RgbImage::new(8, 4), image::ImageFormat::Gif));
    let result = bench.call("read_file", json!({"path": "x.png"})).await;
    assert_eq!(result.text, "An image, 8x4.");
    assert_eq!((result.images[0].format, bytes(&result.images[0])), (ImageFormat::Jpeg, jpeg));
    assert_eq!(load_image(&bench.path("x.gif")).unwrap().format, ImageFormat::Png);
}

#[tokio::test]
async fn a_tall_image_is_scaled_down() {
    let mut bench = Bench::new();
    bench.project.write("x.png", encoded(GrayImage::new(90, 9000), image::ImageFormat::Png));
    let result = bench.call("read_file", json!({"path": "x.png"})).await;
    assert_eq!(result.text, "An image, 90x9000, scaled to 20x2000.");
    assert_eq!(image::load_from_memory(&bytes(&result.images[0])).unwrap().height(), 2000);
}

#[tokio::test]
async fn a_false_or_damaged_image_is_never_sent_as_one() {
    let mut bench = Bench::new();
    let png = encoded(RgbImage::new(64, 64), image::ImageFormat::Png);
    bench.project.write("text.png", "hello").write("cut.png", &png[..png.len() / 2]);
    let result = bench.call("read_file", json!({"path": "text.png"})).await;
    assert_eq!((result.text.as_str(), result.images.len()), ("hello", 0));
    assert!(matches!(load_image(&bench.path("text.png")), Err(ImageError::NotAnImage)));
    assert!(bench.fails("read_file", json!({"path": "cut.png"})).await.contains("damaged"));
}

#[tokio::test]
async fn a_heavy_image_is_brought_under_one_mib() {
    let bench = Bench::new();
    let mut dice = neo_testkit::Dice(7);
    let noise = RgbImage::from_fn(640, 640, |_, _| [0; 3].map(|_| dice.below(256) as u8).into());
    let png = encoded(noise, image::ImageFormat::Png);
    assert!(png.len() > 1 << 20);
    bench.project.write("x.png", png);
    assert!(bytes(&load_image(&bench.path("x.png")).unwrap()).len() <= 1 << 20);
}
