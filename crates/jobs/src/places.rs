//! Tables whose rows are places on the globe.

use formats::matrix::{self, Table};
use formats::{excerpt, message};
use submodular::Metric;

use crate::phrase::list;
use crate::{Error, Result};

/// The words for each coordinate, as in `Latitude`, `stop_lat` or `lng (deg)`.
const WORDS: [&[&str]; 2] = [&["latitude", "lat"], &["longitude", "lon", "lng", "long"]];

/// Under haversine, narrows `table` to its latitude and longitude, in that order. Given neither a metric nor columns,
/// refuses a table that has them, since degrees are no lengths and its other columns are seldom meant as axes.
pub(crate) fn arrange(table: &mut Table, metric: Option<Metric>, layout: &matrix::Options) -> Result<()> {
    let names = table.column_names.as_deref().unwrap_or_default();
    let [latitudes, longitudes] = WORDS.map(|words| columns_called(names, words));
    // The columns of an array are named by their numbers, if at all.
    let is_unnamed = names.iter().all(|name| name.parse::<usize>().is_ok());
    let is_given_in_order = table.matrix.columns() == 2 && (is_unnamed || !layout.columns.is_empty());
    match (metric, &latitudes[..], &longitudes[..]) {
        (None, &[latitude, ..], &[longitude, ..]) if layout.columns.is_empty() => {
            Err(Error::invalid(message!(
                "the columns {} and {} look like places on the globe; give <metric=haversine> for kilometres between them, or say which columns are axes with <columns>",
                excerpt(&names[latitude]),
                excerpt(&names[longitude])
            )))
        }
        (Some(Metric::Haversine), &[latitude], &[longitude]) if latitude != longitude => {
            table.column_names = Some(vec![names[latitude].clone(), names[longitude].clone()]);
            table.matrix = table.matrix.select_columns(&[latitude, longitude]);
            Ok(())
        }
        (Some(Metric::Haversine), [] | [0], [] | [1]) if is_given_in_order => Ok(()),
        (Some(Metric::Haversine), ..) => Err(Error::invalid(message!(
            "<metric=haversine> needs one column of latitudes and one of longitudes, and the columns of numbers are {}; name the two, in that order, with <columns>",
            if is_unnamed { table.matrix.columns().to_string() } else { list(names.iter().map(excerpt), 8) }
        ))),
        _ => Ok(()),
    }
}

/// The columns with one of these words in their name.
fn columns_called(names: &[String], words: &[&str]) -> Vec<usize> {
    let has_word = |name: &str| {
        // The long form counts anywhere, as in decimalLatitude.
        name.contains(words[0]) || name.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
    };
    (0..names.len()).filter(|&place| has_word(&names[place].to_lowercase())).collect()
}

#[test]
fn the_coordinates_are_found_by_name_or_else_by_order() {
    let arranged = |header: &str, metric, columns: &[&str]| {
        let cells = vec!["1.5"; header.split(',').count()].join(",");
        let content = formats::Content::from_bytes("t.csv", format!("{header}\n{cells}\n")).unwrap();
        let layout = matrix::Options {
            columns: columns.iter().map(|&name| name.into()).collect(),
            ..Default::default()
        };
        let mut table = matrix::read(&content, &layout).unwrap();
        arrange(&mut table, metric, &layout).ok().map(|()| table.column_names.unwrap().join(","))
    };
    let globe = Some(Metric::Haversine);
    assert_eq!(arranged("people,Stop_Lon,stop_lat", globe, &[]).unwrap(), "stop_lat,Stop_Lon");
    assert_eq!(arranged("x,y,z", globe, &["y", "x"]).unwrap(), "y,x");
    assert_eq!(arranged("lng,lat", None, &["lng", "lat"]).unwrap(), "lng,lat");
    assert_eq!(arranged("latency,length", None, &[]).unwrap(), "latency,length");
    assert_eq!(arranged("lat,lon", None, &[]), None);
    assert_eq!(arranged("x,y", globe, &[]), None);
    assert_eq!(arranged("lon,y", globe, &["lon", "y"]), None);
    assert_eq!(arranged("from_lat,from_lon,to_lat,to_lon", globe, &[]), None);
}
