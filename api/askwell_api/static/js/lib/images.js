// The images of a data set's rows.

import { apiUrl } from "./api.js";
import { h } from "./dom.js";

/** A row's image. `size` is "small" in tables, and "large" for labelling. */
export function rowImage(dataset, row, size = "small") {
  const src = apiUrl(`/datasets/${dataset.id}/images/${row}`);
  return h(`img.row-image.${size}`, { src, alt: `The image of row ${row}`, loading: size === "small" && "lazy" });
}
