use warpmat::{Axis, Border, Matrix, Result};

fn an_expression_reads_its_target(a: &mut Matrix<f32>) -> Result<()> {
    (a.t() + 1.0).eval_into(a)
}

fn an_update_reads_its_target_elsewhere(a: &mut Matrix<f32>) -> Result<()> {
    a.update(|old| old + a.t())
}

fn an_update_turns_its_old_elements(a: &mut Matrix<f32>) -> Result<()> {
    a.update(|old| old.t() + 1.0)
}

fn views_overlap(a: &mut Matrix<f32>) -> Result<()> {
    a.slice_mut(1.., ..)?.assign(a.slice(..2, ..)?)
}

fn a_product_reads_its_target(a: &mut Matrix<f32>, b: &Matrix<f32>) -> Result<()> {
    b.matmul_into(&a.view(), a)
}

fn a_filter_reads_its_target(a: &mut Matrix<f32>, b: &Matrix<f32>) -> Result<()> {
    a.correlate_into(b, Border::Zero, a)
}

fn a_reduction_reads_its_target(a: &mut Matrix<f32>) -> Result<()> {
    a.sum_axis_into(Axis(0), &mut a.row_mut(0)?)
}

fn a_view_outlives_its_matrix(a: Matrix<f32>) -> Result<f32> {
    let view = a.t();
    drop(a);
    view.sum()
}

fn a_shared_view_is_written(a: &Matrix<f32>) -> Result<()> {
    a.view().fill(0.0)
}

fn main() {}
