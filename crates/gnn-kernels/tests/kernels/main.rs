//! Each kernel against the plain loop that defines it, with every set of vector instructions.

mod attention;
mod case;
mod links;
mod products;
mod reasoning;
mod rows;
