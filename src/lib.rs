mod digest; mod elf; mod image; mod limits; mod path; mod read_at; mod scan; mod source; mod text; mod version;
mod finding; mod knowledge; mod loader;
