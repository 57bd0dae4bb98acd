mod differential;
mod generate;
mod support;
mod syntax_errors;
mod values;
