//! Declares the enums of operations so that each prints and parses as dotted words.

/// A word in an operation's text form, such as the `f32` in `fadd.f32`.
pub trait Suffix: Sized {
    fn write(&self, text: &mut String);
    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self>;
}

impl Suffix for u8 {
    fn write(&self, text: &mut String) {
        text.push_str(&format!(".{self}"));
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        words.next()?.parse().ok()
    }
}

/// Declares an enum together with the way it prints and parses.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)+ }) => {
        spelled! { @declare $(#[$doc])* #[derive(PartialEq)] $name { $($variants)+ } }
    };
    // A derived `==` on a large enum is a call, and passes compare operations all the time.
    (@inline_eq $(#[$doc:meta])* $name:ident {
        $($(#[$variant_doc:meta])* $variant:ident $(($($field:ident: $ty:ty),+))? = $word:literal,)+
    }) => {
        spelled! { @declare $(#[$doc])* $name { $($(#[$variant_doc])* $variant $(($($field: $ty),+))? = $word,)+ } }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                std::mem::discriminant(self) == std::mem::discriminant(other) && (!other.has_fields() || other.same_fields(*self))
            }
        }

        impl $name {
            #[inline(always)]
            fn has_fields(self) -> bool {
                const HAS_FIELDS: [bool; 256] = by_row(&[$(!stringify!($($($field)+)?).is_empty()),+], false);
                HAS_FIELDS[row(&self)]
            }

            #[inline]
            fn same_fields(self, other: Self) -> bool {
                match self {
                    $(Self::$variant $(($($field),+))? => {
                        let own = ($($($field,)+)?);
                        matches!(other, Self::$variant $(($($field),+))? if ($($($field,)+)?).eq(&own))
                    })+
                }
            }
        }
    };
    (@declare $(#[$doc:meta])* $name:ident {
        $($(#[$variant_doc:meta])* $variant:ident $(($($field:ident: $ty:ty),+))? = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Eq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant $(($($ty),+))?,)+
        }

        impl Suffix for $name {
            fn write(&self, text: &mut String) {
                match self {
                    $(Self::$variant $(($($field),+))? => {
                        text.push_str(concat!(".", $word));
                        $($($field.write(text);)+)?
                    })+
                }
            }

            fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                Some(match words.next()? {
                    $($word => Self::$variant $(($(<$ty>::read(words)?),+))?,)+
                    _ => return None,
                })
            }
        }
    };
}

pub(super) use spelled;
