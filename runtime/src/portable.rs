//! A request as bytes, modules included, for another process of the same build.

use crate::codec::{Codec, put_bytes, take_bytes};
use crate::{Error, ErrorKind, Module, Request, Result, Runtime};

/// The passes that `runtime` turns off go along.
pub fn encode_request(runtime: &Runtime, request: Request) -> Vec<u8> {
    let (request, mut bytes) = (runtime.resolve(request), Vec::new());
    request.put(&mut bytes);
    request.modules().for_each(|module| put_bytes(module.bytes().unwrap_or_default(), &mut bytes));
    bytes
}

pub fn decode_request(mut bytes: &[u8]) -> Result<Request> {
    let cut = || Error::new(ErrorKind::BadData, "the request is cut off");
    let mut request = Request::take(&mut bytes).ok_or_else(cut)?;
    for module in request.modules_mut() {
        *module = Module::new(take_bytes(&mut bytes).ok_or_else(cut)?.to_vec());
    }
    Ok(request)
}
