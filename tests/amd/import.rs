//! `gpa catalog import-amd`, on the made-up tables in `checkout`.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::*;

const FILES: [&str; 3] = ["devices.json", "gfx11.catalog.json", "gfx1102.catalog.json"];

fn installed(catalogs: &Path) -> [Value; 3] {
    assert_eq!(fs::read_dir(catalogs.join("amd")).unwrap().count(), FILES.len());
    FILES.map(|file| read_json(catalogs.join("amd").join(file)))
}

fn fresh() -> [Value; 3] {
    let folder = tempfile::tempdir().unwrap();
    let [table, _] = finish(gpa(folder.path()).args(["catalog", "import-amd"]).arg(checkout()), 0);
    let rows =
        table.lines().map(|row| row.split_whitespace().take(3).collect::<Vec<_>>().join(" "));
    let rows: Vec<_> = rows.filter(|row| row.starts_with("gfx")).collect();
    assert_eq!(rows, ["gfx11 15 2", "gfx1102 15 1"]);
    installed(folder.path())
}

/// Copies a folder, with each file's contents as `save` gives them.
fn copy(from: &Path, to: &Path, save: &dyn Fn(String) -> Vec<u8>) {
    fs::create_dir_all(to).unwrap();
    for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        let target = to.join(path.file_name().unwrap());
        match path.is_dir() {
            true => copy(&path, &target, save),
            false => fs::write(target, save(fs::read_to_string(path).unwrap())).unwrap(),
        }
    }
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap_or(&Value::Null)
}

#[test]
fn tables_become_catalogs_with_rules_descriptions_and_variants() {
    let [index, base, variant] = fresh();
    assert_eq!(index, json!({"00A0": "gfx11", "00B0": "gfx11", "00B0:C2": "gfx1102"}));
    let constants = json!({
        "num_cus": 10, "num_simds": 20, "num_shader_engines": 2, "num_shader_arrays": 6,
        "MAX_WAVES": 320, "num_prim_pipes": 5, "su_clocks_prim": 1, "TS_FREQ": 100_000_000,
    });
    assert_eq!((&base["format"], &base["constants"]), (&json!(2), &constants));
    assert_eq!(base["block_types"], json!({"CPF": 2, "GL2C": 4, "SQG": 2, "SQWGP": 2, "TA": 2}));
    assert_eq!([&base, &variant].map(|own| &own["selector_pools"]["sq"]), [2, 3]);
    let sizes = ["blocks", "raw", "counters"].map(|list| base[list].as_array().unwrap().len());
    assert_eq!(sizes, [15, 28, 15]);
    let masked = json!({
        "name": "SQG_CS1", "slots": 2, "block_type": "SQG", "selector_pool": "sq",
        "modes": {"timing": "off", "stage": "cs", "isolation": "stage"},
    });
    assert_eq!(*named(&base["blocks"], "SQG_CS1"), masked);
    let modes = |block| &named(&base["blocks"], block)["modes"];
    assert_eq!(*modes("SQG0"), json!({"timing": "off", "stage": "all"}));
    assert_eq!(*modes("TA3"), json!({"timing": "off", "isolation": "texture"}));
    let start = named(&base["raw"], "GPUTime_TOP_TO_BOTTOM_START");
    assert_eq!([&start["combine"], &start["modes"]["timing"]], ["first", "top-to-bottom"]);
    let busy = json!({
        "name": "BusyTime", "group": "Timing", "type": "f64", "unit": "nanoseconds",
        "description": "Time, \"busy\" // or not (50%).", "additive": false,
        "raw": ["GPUTime_BOTTOM_TO_BOTTOM_DURATION", "CPF_BUSY", "CPF_CYCLES"],
        "rpn": "0,TS_FREQ,/,(1000000000),*,1,*,2,/",
    });
    assert_eq!(*named(&base["counters"], "BusyTime"), busy);
    let additive = ["FetchSize", "L2CacheHitCount", "TexBusyCycles", "WavesPerSimd"];
    let additive = additive.map(|name| &named(&base["counters"], name)["additive"]);
    assert_eq!(additive, [true, true, false, false]);
    assert_eq!([&base, &variant].map(|own| &named(&own["raw"], "TA2_FETCHES")["event"]), [32, 33]);
    assert_eq!(named(&variant["counters"], "TexFetches")["rpn"], "0,1,2,3,sum4,(2),*");
}

#[test]
fn sources_read_alike_however_they_were_saved() {
    let savers: [fn(String) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.replace("\", ", "\",\n\t").replace("};\n", "}\n;").trim_end().into(),
    ];
    let expected = fresh();
    for save in savers {
        let folder = tempfile::tempdir().unwrap();
        let [sources, cards] = ["my checkout", "cards"].map(|name| folder.path().join(name));
        copy(&checkout(), &sources, &save);
        fs::rename(sources.join("external").join("device_info"), &cards).unwrap();
        let mut command = gpa(folder.path());
        command.args(["catalog", "import-amd"]).arg(sources);
        let [_, log] = finish(&mut command, 2);
        assert!(log.contains("clone https://github.com/GPUOpen-Tools/device_info"), "{log}");
        finish(command.arg("--device-info").arg(cards), 0);
        assert_eq!(installed(folder.path()), expected);
    }
}

#[test]
fn faulty_tables_are_named_and_nothing_is_installed() {
    let deep = "(".repeat(100);
    for (good, bad, expected) in [
        ("public", "public", "it is no checkout of GPUPerfAPI"),
        ("{8, 9, 10, 11};", "{8, 9", "vk_gfx11.cc: line 26: a bracket is not closed"),
        ("{8, 9,", &deep, "line 26: it nests too deep"),
        ("0}, */", "0},", "line 21: a comment does not end"),
        ("\"GDS\"", "\"GDS", "line 12: a string does not end"),
        ("0, 1000,", "0, 10 * 100,", "line 5: GpaCounterGroupDesc: item 4 is not a number"),
        (
            "GpaCounterGroupDesc",
            "",
            "no GpaCounterGroupDesc{…}; gpa reads the tables of GPUPerfAPI 4.3",
        ),
        ("{2343}", "{2344}", "`Instructions` reads 2344, which is no block's event"),
        ("Uint64", "Int8", "its data type is unknown"),
        ("max4", "median4", "`median4` is no operator or constant"),
        ("GDT_OLD = 0,", "", "4 rows for 3 chips"),
        ("GENERATION_GFX11", "GENERATION_GFX10", "it lists no card of gfx11"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        if good != bad {
            copy(&checkout(), folder.path(), &|text| text.replace(good, bad).into());
        }
        let mut command = gpa(folder.path());
        let [out, log] = finish(command.args(["catalog", "import-amd"]).arg(folder.path()), 2);
        assert!(out.is_empty() && log.contains(expected), "{log}");
        assert!(!folder.path().join("amd").exists());
    }
}

#[test]
fn catalogs_go_to_the_users_data_folder_by_default() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = gpa(Path::new(""));
    command.env(if cfg!(windows) { "APPDATA" } else { "XDG_DATA_HOME" }, folder.path());
    finish(command.args(["catalog", "import-amd"]).arg(checkout()), 0);
    assert_eq!(installed(&folder.path().join("gpa").join("catalogs")), fresh());
}
