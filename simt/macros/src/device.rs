//! Rewrites the body of a function that runs on a device.
//!
//! - On the host, each arm and loop body tells the checker that the thread is in it. See `warpmat_emulator::branch`.
//! - The receiver of each math method is wrapped, so that `value.exp()` is the same code on both devices.
//! - A `for` loop over `start..end` gets an iterator that compiles well without jump threading.

use std::hash::{DefaultHasher, Hash, Hasher};

use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprRange, GenericArgument, Ident, Item, RangeLimits, Type, parse_quote, parse_quote_spanned};

/// The methods of `warpmat_simt::expansion::Receiver`, with their argument counts. `round` is not among them: the
/// wrapper lends its value immutably, and other types have a `round` that mutates.
const MATH_METHODS: [(&[&str], usize); 3] = [
    (
        &["sqrt", "rsqrt", "floor", "ceil", "exp", "exp_m1", "ln", "ln_1p", "log2", "sin", "cos", "tan", "tanh", "erf"],
        0,
    ),
    (&["powi", "powf", "atan2", "hypot"], 1),
    (&["mul_add"], 2),
];

pub fn rewrite_body(name: &Ident, body: &mut Block) {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    Rewriter { next_id: hasher.finish() }.visit_block_mut(body);
}

struct Rewriter {
    next_id: u64,
}

impl Rewriter {
    fn mark_branch(&mut self, block: &mut Block) {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        block.stmts.insert(
            0,
            parse_quote! {
                #[cfg(not(target_arch = "nvptx64"))]
                let __branch = ::warpmat_simt::expansion::Branch::enter(#id);
            },
        );
    }

    fn mark_arm(&mut self, arm: &mut Expr) {
        if !matches!(arm, Expr::Block(_)) {
            *arm = parse_quote!({ #arm });
        }
        if let Expr::Block(arm) = arm {
            self.mark_branch(&mut arm.block);
        }
    }
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
        match expression {
            Expr::If(branch) => {
                self.mark_branch(&mut branch.then_branch);
                if let Some((_, otherwise)) = &mut branch.else_branch
                    && let Expr::Block(otherwise) = &mut **otherwise
                {
                    self.mark_branch(&mut otherwise.block);
                }
            }
            Expr::Match(branch) => branch.arms.iter_mut().for_each(|arm| self.mark_arm(&mut arm.body)),
            Expr::ForLoop(repetition) => {
                self.mark_branch(&mut repetition.body);
                if let Expr::Range(range @ ExprRange { limits: RangeLimits::HalfOpen(_), end: Some(_), .. }) =
                    &*repetition.expr
                {
                    *repetition.expr = parse_quote!(::warpmat_simt::expansion::Counter(#range));
                }
            }
            Expr::While(repetition) => self.mark_branch(&mut repetition.body),
            Expr::Loop(repetition) => self.mark_branch(&mut repetition.body),
            Expr::MethodCall(call) => {
                let is_math = |(names, argument_count): &(&[&str], usize)| {
                    call.args.len() == *argument_count && names.iter().any(|name| call.method == name)
                };
                if call.turbofish.is_none() && MATH_METHODS.iter().any(is_math) {
                    let receiver = &call.receiver;
                    *call.receiver =
                        parse_quote_spanned!(receiver.span()=> ::warpmat_simt::expansion::Receiver(&#receiver));
                }
            }
            _ => {}
        }
    }

    // These are constant contexts, or other functions.
    fn visit_item_mut(&mut self, _: &mut Item) {}
    fn visit_type_mut(&mut self, _: &mut Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut GenericArgument) {}
}
