//! Edits that keep a file JSON, so that most inputs get past the syntax.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

/// Changes the first `size` bytes of `data`, and returns their new number, at most `most`.
pub fn mutate_json(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    if random.u8(..8) > 0
        && let Ok(mut document) = serde_json::from_slice(&data[..size])
    {
        edit(&mut document, &mut random);
        let text = document.to_string();
        if text.len() <= most {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(data, size, most)
}

fn edit(document: &mut Value, random: &mut Rng) -> Option<()> {
    let mut places = Vec::new();
    list_places(document, String::new(), &mut places);
    let place = random.choice(&places)?;
    // What stands at the same place in another entry makes sense here too.
    let is_alike = |other: &&String| shape(other).eq(shape(place));
    let donors: Vec<_> = places.iter().filter(is_alike).collect();
    let donor = document.pointer(random.choice(donors)?)?.clone();
    match (document.pointer_mut(place)?, donor, random.u8(..3)) {
        (Value::Array(items), _, 0) if !items.is_empty() => {
            items.remove(random.usize(..items.len()));
        }
        (Value::Array(items), Value::Array(others), _) => {
            let mut item = random.choice(others)?;
            if let Some(Value::String(name)) = item.get_mut("name") {
                name.push(random.alphanumeric());
            }
            items.insert(random.usize(..=items.len()), item);
        }
        (Value::Object(fields), _, 0) => {
            let key = random.choice(fields.keys())?.clone();
            fields.remove(&key);
        }
        (Value::Object(fields), Value::Object(others), _) => fields.extend(random.choice(others)),
        (value, donor, 0) => *value = donor,
        (Value::String(text), ..) => *text = mutate_text(text),
        (value, _, 1) => *value = random.u8(..8).into(),
        (value, ..) => {
            let text = mutate_text(&value.to_string());
            *value = serde_json::from_str(&text).unwrap_or(text.into());
        }
    }
    Some(())
}

fn list_places(value: &Value, place: String, places: &mut Vec<String>) {
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        list_places(item, format!("{place}/{at}"), places);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        list_places(item, format!("{place}/{key}"), places);
    }
    places.push(place);
}

fn shape(place: &str) -> impl Iterator<Item = char> {
    place.chars().filter(|c| !c.is_ascii_digit())
}

fn mutate_text(text: &str) -> String {
    let (mut bytes, most) = (text.as_bytes().to_vec(), text.len() + 32);
    bytes.resize(most, 0);
    let size = fuzzer_mutate(&mut bytes, text.len(), most);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}
